"""The same small project in each language: `lib` defines `area`, and `use` calls it."""

import sys
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from agent.policy.trust import trust
from tests.support.basics import write_files
from tests.support.clients import workbench

PATIENT = {"wait_seconds": 40}


@dataclass
class Sample:
    server: str
    lib: str
    use: str
    files: dict
    sound: str  # a piece of `use`
    faulty: str  # the same with an undefined name, `nothing`
    signature: str  # a piece of `lib`
    wider_signature: str  # the same with one more parameter
    comment: str = "//"


PYTHON = Sample(
    "ty",
    "shapes.py",
    "use.py",
    {
        "pyproject.toml": "[project]\nname = 'sample'\nversion = '1'\n",
        "shapes.py": "def area(side: int) -> int:\n    return side * side\n",
        "use.py": "from shapes import area\n\n\ndef main():\n    print('🐎🐎', area(2))\n",
    },
    "area(2)",
    "area(nothing)",
    "side: int",
    "side: int, more: int",
    "#",
)
C = Sample(
    "clangd",
    "shapes.h",
    "use.c",
    {
        "compile_flags.txt": "-xc\n",
        "shapes.h": "int area(int side);\n",
        "use.c": '#include "shapes.h"\n\nint main(void) {\n  return sizeof("🐎🐎") + area(2);\n}\n',
    },
    "area(2)",
    "area(nothing)",
    "int side",
    "int side, int more",
)
TYPESCRIPT = Sample(
    "typescript",
    "shapes.ts",
    "use.ts",
    {
        "tsconfig.json": '{"compilerOptions": {"strict": true, "lib": ["es5"]}}',
        "shapes.ts": "export function area(side: number): number {\n  return side * side;\n}\n",
        "use.ts": 'import { area } from "./shapes";\n\nexport const all = ["🐎🐎", area(2)];\n',
    },
    "area(2)",
    "area(nothing)",
    "side: number",
    "side: number, more: number",
)
GO = Sample(
    "gopls",
    "shapes.go",
    "use.go",
    {
        "go.mod": "module sample\n\ngo 1.21\n",
        "shapes.go": "package main\n\nfunc area(side int) int {\n\treturn side * side\n}\n",
        "use.go": 'package main\n\nfunc main() {\n\tprintln("🐎🐎", area(2))\n}\n',
    },
    "area(2)",
    "area(nothing)",
    "side int",
    "side int, more int",
)

each_language = pytest.mark.parametrize("sample", [PYTHON, C, TYPESCRIPT, GO], ids=lambda sample: sample.server)


@asynccontextmanager
async def served(project, sample, mode="edits", files=(), **settings):
    write_files(project, sample.files | dict(files))
    trust(project)
    async with workbench(project, mode, lsp=PATIENT | {"servers": {sample.server: {}}} | settings) as bench:
        if sample.server not in bench.agent.language_servers.usable():
            pytest.skip(f"needs the language server {sample.server}")
        yield bench


def scripted(*flags, **settings):
    """Settings under which `.py` files go to the scripted server alone."""
    command = [sys.executable, "-IS", str(Path(__file__).with_name("scripted_server.py")), *map(str, flags)]
    server = {"command": command, "extensions": [".py"], "runs_project_code": False}
    return PATIENT | {"servers": {"scripted": server}} | settings
