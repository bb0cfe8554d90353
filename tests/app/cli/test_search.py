import json
import signal
import subprocess

import pytest

from tests.support.basics import WTERM, run_wterm, write_files

FILES = {"src/a.py": "\ndef peel_apple():\n    pass  # \x1b[2J\n", "lib/b.py": "apple = lemon\n"}


def test_results_are_numbered_lines_with_no_escapes(project):
    write_files(project, FILES)
    printed = run_wterm("search", "peel", "apple", "-k", "1", cwd=project / "lib").stdout
    assert printed == "src/a.py:2-3  peel_apple\n2  def peel_apple():\n3      pass  # \\x1b[2J\n"


def test_json_paths_start_at_the_root_that_was_named(project):
    write_files(project, FILES)
    (hit,) = json.loads(run_wterm("search", "apple", "--json", "--root", "lib", cwd=project).stdout)
    assert hit.pop("score") > 0
    assert hit == {"path": "b.py", "start_line": 1, "end_line": 1, "text": "apple = lemon", "symbol": hit["symbol"]}


def test_each_line_of_input_gets_one_line_of_output(project):
    write_files(project, FILES)
    done = run_wterm("search", "--stdin", "--path", "lib", cwd=project, input="\ufeffapple\r\n\r\nnothing\nlemon")
    assert [len(json.loads(line)) for line in done.stdout.splitlines()] == [1, 0, 0, 1]


def test_one_interrupt_ends_the_wait_for_a_line(project):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": project}
    with subprocess.Popen([WTERM, "search", "--stdin"], **pipes) as process:
        process.stdin.write(b"apple\n")
        process.stdin.flush()
        assert process.stdout.readline() == b"[]\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130


@pytest.mark.parametrize("words", [[], [" "], ["a", "--stdin"], ["a", "-k", "0"]])
def test_wrong_usage_exits_with_2(project, words):
    assert run_wterm("search", *words, cwd=project).returncode == 2
