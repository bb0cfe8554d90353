"""Which symbol the `lsp` tool takes a name for, with real servers."""

import pytest

from tests.agent.features.lsp.projects import GO, PYTHON, TYPESCRIPT, C, each_language, served

# Each file has `size` as a member of Box and of Bag. The marked ones are Bag's.
TWO_OWNERS = [
    (
        PYTHON,
        "two.py",
        "# size\nclass Box:\n    size = 1\nclass Bag:\n    def __init__(self):\n        self.«size» = Box().size\n",
        "from two import Bag, Box\n# size\nprint(Box().size, Bag().«size»)\n",
    ),
    (
        GO,
        "two.go",
        "package main\n\ntype Box struct{ size int }\ntype Bag[T any] struct{}\n\n"
        "func (size_ *Bag[T]) «size»() int { return Box{}.size }\n",
        "package main\n\n// size\nvar all = Box{}.size + new(Bag[int]).«size»()\n",
    ),
    (
        TYPESCRIPT,
        "two.ts",
        "export class Box { size = 1 }\nexport class Bag { other = new Box().size; «size»() { return 2 } }\n",
        "import { Bag, Box } from './two'\n// size\nexport const all = new Box().size + new Bag().«size»()\n",
    ),
    (
        C,
        "two.hpp",
        "namespace shop {\nstruct Box { int size; };\ntemplate <class T> struct Bag { int «size»(); };\n}\n",
        '#include "two.hpp"\n// size\nint all = shop::Box().size + shop::Bag<int>().«size»();\n',
    ),
]


@pytest.mark.parametrize("asked", ["declaring", "using"])
@pytest.mark.parametrize(("sample", "name", "declaring", "using"), TWO_OWNERS, ids=[one[1] for one in TWO_OWNERS])
async def test_a_qualified_name_is_resolved_or_refused(project, sample, name, declaring, using, asked):
    user = name.replace("two", "user").replace(".hpp", ".cpp")
    marked = {name: declaring, user: using}
    files = {path: text.replace("«size»", "size") for path, text in marked.items()}
    path = name if asked == "declaring" else user
    async with served(project, sample, files=files | {"compile_flags.txt": "-xc++\n"}) as bench:
        for action in ("rename", "references", "definition", "hover"):
            refused = await bench.call("lsp", action=action, path=path, symbol="Tin.size", new_name="bulk")
            assert not refused.ok
            assert "finds no Tin.size" in refused.text
            assert "Bag.size" in refused.text
        if asked == "using":
            unsure = await bench.call(
                "lsp", action="rename", path=path, symbol="size", line=using.count("\n"), new_name="b"
            )
            assert "Give `line` and `column`" in unsure.text
        assert {path: (project / path).read_text() for path in files} == files

        assert "Box.size, at two." in (await bench.call("lsp", action="hover", path=path, symbol="Box::size")).text
        renamed = await bench.call("lsp", action="rename", path=path, symbol="Bag.size", new_name="bulk")
        assert "Bag.size, at two." in renamed.text.partition("\n")[0]
    for path, text in marked.items():
        assert (project / path).read_text() == text.replace("«size»", "bulk")


LOCALS = """import os.path
import shapes
def first(count):
    return count, shapes.area(1), os.path.join("a")
def second(count, only):
    return count + only, "".join([])
"""


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({"symbol": "count"}, "first.count (line 3, column 11); second.count (line 5, column 12). Give `line`."),
        ({"symbol": "count", "line": 6}, "Resolved to second.count, at m.py:5."),
        ({"symbol": "first.count"}, "Resolved to first.count, at m.py:3."),
        ({"symbol": "first.count", "line": 6}, "finds no first.count"),
        ({"symbol": "only"}, "Resolved to second.only, at m.py:5."),
        ({"symbol": "shapes.area"}, "Resolved to function area, at shapes.py:1."),
        ({"symbol": "m.first()"}, "Resolved to function first, at m.py:3."),
        ({"symbol": "sizes.area"}, "finds no sizes.area"),
        ({"symbol": "os.path.join"}, "path.pyi:"),
        ({"symbol": "str.join"}, "Resolved to method str.join"),
        ({"symbol": "join"}, "more than one thing"),
        ({"symbol": "a"}, "finds no a in m.py"),
    ],
)
async def test_locals_modules_and_libraries(project, asked, said):
    async with served(project, PYTHON, files={"m.py": LOCALS}) as bench:
        assert said in (await bench.call("lsp", action="definition", path="m.py", **asked)).text


@each_language
async def test_a_rename_from_a_use_renames_the_symbol_and_not_just_its_import(project, sample):
    async with served(project, sample) as bench:
        result = await bench.call("lsp", action="rename", path=sample.use, symbol="area", new_name="surface")
        assert result.text.startswith(f"Resolved to function area, at {sample.lib}:")
    for name, text in sample.files.items():
        assert (project / name).read_text() == text.replace("area", "surface")
