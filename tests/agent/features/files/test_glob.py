import pytest

from agent.protocol.client import Verdict
from tests.support.basics import write_files
from tests.support.clients import workbench

FILES = ["a.py", "src/b.py", "src/deep/c.ts", "app/[id]/page.tsx", "out/made.py"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.py", "a.py src/b.py"),
        ("./*.py", "a.py"),
        ("**/*.py", "a.py src/b.py"),
        ("src/*", "src/b.py"),
        ("src", "src/b.py src/deep/c.ts"),
        ("src/**/*.{py,ts}", "src/b.py src/deep/c.ts"),
        ("app/[id]/*.tsx", "app/[id]/page.tsx"),
        ("out/*", "out/made.py"),
        ("src/**.ts", "src/deep/c.ts"),
        ("src/*/", "src/deep/c.ts"),
        ("A.PY", "No files match. In other letter case there are: a.py"),
        ("*.rs", "No files match."),
    ],
)
async def test_patterns_mean_what_people_expect(project, pattern, expected):
    write_files(project, dict.fromkeys(FILES, "") | {".gitignore": "out/\n"})
    async with workbench(project) as bench:
        assert (await bench.call("glob", pattern=pattern)).text.split() == expected.split()


async def test_a_pattern_that_leaves_the_project_asks(project):
    write_files(project.parent, {"other/diary.txt": ""})
    async with workbench(project) as bench:
        bench.client.answers = [Verdict("no")]
        assert "diary" not in (await bench.call("glob", pattern="../other/*")).text


async def test_many_files_are_counted_not_listed(project):
    write_files(project, {f"f{n}": "" for n in range(600)})
    async with workbench(project) as bench:
        assert (await bench.call("glob", pattern="f*")).text.endswith("[500 of 600 files. Narrow the pattern.]")


async def test_an_explosive_pattern_is_refused(project):
    async with workbench(project) as bench:
        assert "alternatives" in (await bench.call("glob", pattern="{1..99999999}")).text
