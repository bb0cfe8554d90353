"""`wterm ast`."""

import json
import subprocess

import pytest

from tests.support.basics import WTERM, git, run_wterm, write_files


@pytest.fixture(autouse=True)
def files(project):
    write_files(project, {"a.py": "old(1)\r\n", "b.js": "old(2);\n", "notes.md": "old(3)\n"})


def test_with_no_language_every_one_is_searched(project):
    done = run_wterm("ast", "old($X)", cwd=project)
    assert (done.returncode, done.stdout) == (0, "a.py:1:1: old(1)\nb.js:1:1: old(2)\n")


def test_json_gives_a_match_a_line_with_its_captures(project):
    [line] = run_wterm("ast", "old($X)", "-l", "js", "--json", cwd=project).stdout.splitlines()
    assert json.loads(line) == {
        "path": "b.js", "language": "javascript", "start_line": 1, "start_column": 1, "end_line": 1, "end_column": 7,
        "text": "old(2)", "captures": {"X": "2"},
    }  # fmt: skip


def test_a_rewrite_prints_a_diff_that_git_takes_and_writes_nothing(project):
    with (project.parent / "diff").open("wb") as diff:
        subprocess.run([WTERM, "ast", "old($X)", "-r", "new($X)"], cwd=project, stdout=diff, check=True)
    assert (project / "a.py").read_bytes() == b"old(1)\r\n"
    git(project, "apply", "../diff")
    assert (project / "a.py").read_bytes() == b"new(1)\r\n"


def test_yes_writes(project):
    assert run_wterm("ast", "old($X)", "b.js", "-r", "new($X)", "--yes", cwd=project).returncode == 0
    assert (project / "b.js").read_text() == "new(2);\n"


def test_an_unparsable_pattern_fails(project):
    done = run_wterm("ast", "old(((", cwd=project)
    assert (done.returncode, "cannot be parsed" in done.stderr) == (1, True)
