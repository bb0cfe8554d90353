"""A review says where it meets another open draft."""

import pytest

from agent.protocol.review import OTHER_DRAFT, ReviewVerdict
from tests.support.basics import git
from tests.support.clients import workbench
from tests.support.drafts import committed, drafting, needs_drafts

pytestmark = needs_drafts

SHAPES = """\
class Box:
    def size(self):
        return 1

    def get(self):
        return 2


def area(side):
    return side * side


def other():
    return 0
"""
FILES = {"shapes.py": SHAPES, "sum.go": "package p\n\nfunc Sum(a int) int {\n\treturn a\n}\n"}
RENAME = "sed -i s/area/surface/ shapes.py"
USE = "printf 'from shapes import area\\narea(2)\\n' > use.py"


def met(review):
    return [(one.path.rpartition("/")[2], one.line, one.text) for one in review.findings if one.kind == OTHER_DRAFT]


async def between(project, theirs, ours):
    async with drafting(committed(project, FILES), lsp={"enabled": False}) as other:
        await other.run(theirs)
        async with drafting(project, lsp={"enabled": False}) as it:
            await it.run(ours)
            return met(await it.finish(ReviewVerdict(None)))


@pytest.mark.parametrize(
    ("theirs", "ours", "found"),
    [
        (USE, RENAME, ("shapes.py", 9, "“the task” calls area at use.py:2, and this removes it")),
        (RENAME, USE, ("use.py", 2, "“the task” removes area in shapes.py, which this calls")),
        (
            USE,
            "sed -i 's/side . side/side/' shapes.py",
            ("shapes.py", 9, "“the task” calls area at use.py:2, and this changes it"),
        ),
        (USE, "rm shapes.py", ("shapes.py", 1, "“the task” calls area at use.py:2, and this removes it")),
        ("sed -i s/0/5/ shapes.py", "sed -i s/0/6/ shapes.py", ("shapes.py", 14, "“the task” changes these lines too")),
        ("rm sum.go", "echo >> sum.go", ("sum.go", 0, "“the task” deletes this file")),
        ("echo 1 > n", "echo 2 > n", ("n", 0, "“the task” creates this file")),
        (
            "printf 'package p\\nfunc F() int { return Sum(1) }\\n' > f.go",
            "sed -i 's/a int/a, b int/' sum.go",
            ("sum.go", 3, "“the task” calls Sum at f.go:2, and this changes it"),
        ),
    ],
)
async def test_what_is_reported(project, theirs, ours, found):
    assert await between(project, theirs, ours) == [found]


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (USE, "sed -i s/0/5/ shapes.py"),
        ("sed -i s/1/5/ shapes.py", "sed -i s/0/6/ shapes.py"),
        ("echo '{}.get(1)' > use.py", "sed -i s/2/3/ shapes.py"),
        ("echo 'area(1)' > use.js", RENAME),
        ("printf 'def area(): ...\\narea()  # not that of shapes\\n' > use.py", RENAME),
    ],
)
async def test_what_only_looks_alike_is_not(project, theirs, ours):
    assert await between(project, theirs, ours) == []


async def test_an_ordinary_review_says_so_too_but_not_of_another_branchs_draft(project):
    async with drafting(committed(project, FILES)) as other, workbench(project, lsp={"enabled": False}) as bench:
        await other.run(USE)
        bench.client.answers += [ReviewVerdict(None)] * 2
        await bench.call("edit", path="shapes.py", old="def area", new="def surface")
        git(project, "switch", "-c", "elsewhere")
        await bench.call("edit", path="shapes.py", old="def area", new="def surface")
    assert [len(met(review)) for review in bench.client.reviews] == [1, 0]
