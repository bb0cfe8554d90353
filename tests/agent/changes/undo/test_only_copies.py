"""Undo keeps what a command made of something that it cannot put back."""

import gzip
import os
import random
from contextlib import suppress

import pytest

from agent.changes.undo import snapshot
from common.errors import WtermError
from tests.support.basics import write_files
from tests.support.turns import FILES, state, turn

MOVER = "import shutil, os; shutil.move(os.path.expanduser('~/in/x.svg'), 'x.svg')"


@pytest.fixture(autouse=True)
def sources(bench, project, home, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_FILE_BYTES", 1000)
    write_files(home, {"in/x.svg": "only\n", "in/y z.svg": "other\n", "mover.py": MOVER})
    write_files(project, {"dump": "d" * 2000, "build/report": "r\n"})
    for path in (home / "in").iterdir():
        os.utime(path, (1e9, 1e9))


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        ("mv ~/in/x.svg .", ["x.svg"]),
        ("mv ~/in/*.svg d/", ["d/x.svg", "d/y z.svg"]),
        ("mv ~/in assets", ["assets/x.svg", "assets/y z.svg"]),
        ('for f in ~/in/*; do mv "$f" .; done', ["x.svg", "y z.svg"]),
        ("cd d && mv $HOME/in/x.svg t && cat t > final && rm t", ["d/final"]),
        ("cp ~/in/x.svg new.svg && rm ~/in/x.svg", ["new.svg"]),
        ("mv ~/in/x.svg run", ["run"]),
        ("cat ~/in/x.svg | tr a-z A-Z >> run; rm ~/in/x.svg", ["run"]),
        ("sh -c 'gzip -c ~/in/x.svg > x.gz; rm ~/in/x.svg'", ["x.gz"]),
        ("python3 ~/mover.py", ["x.svg"]),
        ("tar czf in.tgz -C ~ in --remove-files", ["in.tgz"]),
        ("(cd ~/in && gzip x.svg && mv x.svg.gz $OLDPWD/)", ["x.svg.gz"]),
        ("gzip dump", ["dump.gz"]),
        ("split -b 900 dump part_ && rm dump", ["part_aa", "part_ab", "part_ac"]),
        ("tar czf old.tgz build && rm -r build", ["old.tgz"]),
        ("mv build/report .", ["report"]),
    ],
)
async def test_the_result_is_kept_and_named_while_the_rest_is_undone(bench, project, command, kept):
    await turn(bench, f"{command}; echo changed > a.txt; echo new > unrelated")
    after = state(project)
    said = await bench.command("undo")
    assert [state(project)[name] for name in kept] == [after[name] for name in kept]
    assert all(name in said for name in kept)
    assert ((project / "a.txt").read_text(), (project / "unrelated").exists()) == (FILES["a.txt"], False)


@pytest.mark.parametrize(
    ("copying", "destroying", "kept"),
    [
        ("cp ~/in/x.svg .", "rm ~/in/x.svg", "x.svg"),
        ("cp -r ~/in assets", "rm -r ~/in", "assets/x.svg"),
        ("cp ~/in/x.svg backup", "echo anew > ~/in/x.svg; echo more >> ~/in/x.svg", "backup"),
        ("gzip -k dump", "rm dump", "dump.gz"),
        ("tar czf old.tgz build", "rm -r build", "old.tgz"),
    ],
)
async def test_a_copy_is_kept_once_a_later_command_destroys_its_source(bench, project, copying, destroying, kept):
    await turn(bench, copying, "echo y | sh -c 'cat > unrelated'", destroying)
    assert kept in await bench.command("undo")
    assert ((project / kept).exists(), (project / "unrelated").exists()) == (True, False)


async def test_what_has_gone_is_not_said_to_be_there(bench):
    await turn(bench, "gzip dump")
    said = await bench.command("undo")
    assert "dump was not put back" in said
    assert "dump.gz was left as it is: it may be all that is left of dump." in said


@pytest.mark.parametrize(
    "command",
    [
        "cp -p ~/in/x.svg .",
        "cp -a ~/in assets",
        "tar c -C ~ in | tar x",
        "gzip a.txt",
        "mv d e",
        'python3 -c \'import os; os.rename("run", "moved")\'',
        "rm ~/in/x.svg; echo x | sh -c 'cat > made'",
    ],
)
async def test_a_result_whose_source_remains_or_comes_back_is_undone(bench, project, command):
    for name in FILES:
        os.utime(project / name, (1e9, 1e9))
    before = state(project)
    await turn(bench, command)
    await bench.command("undo")
    assert state(project) == before


async def test_throwing_away_a_large_file_or_a_build_keeps_nothing_else(bench, project):
    await turn(bench, "rm -r dump build; find . -name a.txt -exec sed -i.b s/1/one/ {} +")
    await bench.command("undo")
    assert sorted(state(project)) == sorted([*FILES, "d"])
    assert (project / "a.txt").read_text() == FILES["a.txt"]


async def test_a_moved_file_stays_while_another_has_its_old_place(bench, project):
    await turn(bench, "mv a.txt moved")
    write_files(project, {"a.txt": "mine\n"})
    assert "moved was left as it is: it is all that is left of a.txt" in await bench.command("undo")
    (project / "a.txt").rename(project / "mine")
    await bench.command("undo")
    assert ((project / "a.txt").read_text(), (project / "moved").exists()) == (FILES["a.txt"], False)


async def test_the_user_can_revert_what_was_left(bench, project):
    await turn(bench, "mv ~/in/x.svg .")
    assert "/undo left" in await bench.command("undo")
    await bench.command("undo", "left")
    assert not (project / "x.svg").exists()


@pytest.mark.parametrize("seed", range(30))
async def test_no_content_that_outlived_a_turn_is_lost_by_its_undo(bench, project, home, seed):
    def contents():
        files = (path for top in (project, home / "in") for path in top.rglob("*") if ".git" not in path.parts)
        found = (path.read_bytes() for path in files if path.is_file())
        return {gzip.decompress(one) if one.startswith(b"\x1f\x8b") else one for one in found}

    write_files(project, {"loose": "untracked\n", "x.log": "ignored\n"})
    chance = random.Random(seed)
    names = ["a.txt", "d/b.txt", "loose", "x.log", "dump", "build/report", "~/in/x.svg", "new", "new.log", "d/new"]
    forms = [
        "mv {} {}",
        "mv {} {}",
        "cp {} {}",
        "cp -p {} {}",
        "rm {}",
        "gzip {}",
        "mv {} d/",
        "cat {0} > {1} && rm {0}",
    ]

    def command():
        return "; ".join(chance.choice(forms).format(*chance.sample(names, 2)) for _ in range(chance.randint(1, 4)))

    before = contents()
    await turn(bench, f"{command()}; true", f"{command()}; true")
    survivors = before & contents()
    with suppress(WtermError):  # there may be nothing to undo
        await bench.command("undo")
    assert survivors <= contents()
