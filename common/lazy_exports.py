"""Makes a library's packages load each name on first use, where `__init__` would import hundreds of modules."""

import ast
import importlib
import sys
from collections.abc import Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

Exports = dict[str, tuple[str, str]]  # by name: the submodule that holds it, and its name there


def export_lazily(package: str) -> None:
    """For the package and those below it. One whose `__init__` does more than re-export is imported as usual."""
    sys.meta_path.insert(0, _Finder(package))


class _Finder:
    def __init__(self, package: str) -> None:
        self._prefix = f"{package}."

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if f"{name}.".startswith(self._prefix) else None
        if spec and spec.origin and spec.origin.endswith("__init__.py") and (exports := _exports(Path(spec.origin))):
            spec.loader = _Loader(exports)
        return spec


class _Loader(Loader):
    def __init__(self, exports: Exports) -> None:
        self._exports = exports

    def exec_module(self, module: ModuleType) -> None:
        submodules = {home for home, _ in self._exports.values()}

        def load(name: str) -> Any:
            if name in submodules:
                return importlib.import_module(f"{module.__name__}.{name}")
            if name not in self._exports:
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            home, original = self._exports[name]
            return getattr(load(home), original)

        vars(module).update(__getattr__=load, __all__=list(self._exports))


def _exports(source: Path) -> Exports | None:
    exports: Exports = {}
    for statement in ast.parse(source.read_bytes()).body:
        match statement:
            case ast.ImportFrom(module="__future__"):
                pass
            case ast.ImportFrom(module=str(home), level=1, names=names) if names[0].name != "*":
                exports |= {alias.asname or alias.name: (home, alias.name) for alias in names}
            case _:
                return None
    return exports
