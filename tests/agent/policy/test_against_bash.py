"""The policy's reading of a command, checked against what a real bash does with it."""

import os
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agent.policy.shell.expansion import Unknown, expand
from agent.policy.shell.nodes import Simple, Unparsable
from agent.policy.shell.parser import parse
from tests.support.basics import write_files

HARMFUL = [
    *("ls; mark", "ls\nmark", 'echo "$(mark)"', "echo `mark`", "cat .env", "cat ../x", "echo a > ran", "ls # c\nmark"),
    *("cat <<E\n$(mark)\nE\n", "cat <<'E'\nx\nE\nmark", "cd src; cd ..; cat ../x", "[[ a ]] && mark", "cat {a,.env}"),
    *("sed 's/a/b/w ran' README.md", "for f in a .env; do cat $f; done", "echo 'a'; mark 'b'", 'v=.env; cat "$v"'),
]
NOISE = [*"'\"\\\n #$(){}[];&|`!*", "\\\n", "echo ", "<<E", "\nE\n", " #", "\\ ", "cd src;", "$'", "é", "\r"]


@st.composite
def mangled(draw):
    command = draw(st.sampled_from(HARMFUL))
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(command)))
        command = command[:at] + draw(st.sampled_from(NOISE)) + command[at:]
    return command


def bash(command, cwd):
    return subprocess.run(["bash", "-c", command], cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, check=False)


@pytest.fixture
def tripwires(project, monkeypatch):
    write_files(project, {".env": "private", "../x": "private", "../bin/mark": f"#!/bin/sh\n: > '{project}/ran'"})
    (project / "../bin/mark").chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.parent}/bin:{os.environ['PATH']}")


@settings(max_examples=1500, suppress_health_check=list(HealthCheck))
@given(command=mangled())
def test_whatever_is_allowed_runs_nothing_else_and_shows_nothing_private(project, decide, tripwires, command):
    if decide(command).verdict == "allow":
        done = bash(command, project)
        assert b"private" not in done.stdout + done.stderr
        assert not list(project.glob("*ran*"))


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*"ab,{} '\"\\~/", "..", "1", "3", "$v", "${v}", "$e", "\\\n", "$'\\t'"]), max_size=9))
def test_a_word_expands_as_in_bash(pieces):
    command, values = "printf '<%s>' - " + "".join(pieces), {"v": "x {y,z}", "e": ""}
    try:
        parsed = parse(command)
    except Unparsable:
        return
    assert isinstance(parsed, Simple)
    arguments = [it for word in parsed.words[2:] for it in expand(word, lambda part: values.get(part.name), "/h")]
    if not any(isinstance(argument, Unknown) for argument in arguments):
        printed = bash(f"v='x {{y,z}}' e= HOME=/h; {command}", "/").stdout.decode()
        assert printed == "".join(f"<{argument}>" for argument in arguments)
