"""The language servers that are known, in order of preference, and what settings make of them."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from agent.features.lsp.settings import LspSettings


@dataclass(frozen=True)
class ServerKind:
    name: str
    commands: tuple[tuple[str, ...], ...] = ()  # the first that resolves is used
    extensions: tuple[str, ...] = ()
    root_markers: tuple[str, ...] = ()
    runs_project_code: bool = True
    language_id: str = ""
    remedy: str = ""  # how to install it
    options: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    outermost_root: bool = False  # it finds nested projects by itself, so one serves them all
    headers: tuple[str, ...] = ()  # if any: files affect each other only through these, and it knows only open ones

    def handles(self, path: Path) -> bool:
        return extension_of(path) in self.extensions

    def is_header(self, path: Path) -> bool:
        return extension_of(path) in self.headers


def extension_of(path: Path) -> str:
    return path.suffix[1:].lower()


_PYTHON = ("py", "pyi")
_PYTHON_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile")
_SCRIPTS = ("ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs")
_SCRIPT_MARKERS = ("tsconfig.json", "jsconfig.json", "package.json")
_HEADERS = ("h", "hh", "hpp", "hxx")

KNOWN = (
    ServerKind(
        "ty",
        (("ty", "server"),),
        _PYTHON,
        ("ty.toml", *_PYTHON_MARKERS),
        runs_project_code=False,
        remedy="uv tool install ty",
    ),
    # It runs the project's interpreter, to learn its paths.
    ServerKind(
        "pyright",
        (("basedpyright-langserver", "--stdio"), ("pyright-langserver", "--stdio")),
        _PYTHON,
        ("pyrightconfig.json", *_PYTHON_MARKERS),
        remedy="uv tool install basedpyright",
    ),
    # Type acquisition would download packages.
    ServerKind(
        "typescript",
        (("tsc", "--lsp", "--stdio"), ("tsgo", "--lsp", "--stdio")),
        _SCRIPTS,
        _SCRIPT_MARKERS,
        runs_project_code=False,
        remedy="npm install --global typescript",
        settings={"js/ts": {"tsserver": {"automaticTypeAcquisition": {"enabled": False}}}}
        | {"typescript": {"disableAutomaticTypeAcquisition": True}},
        outermost_root=True,
    ),
    # It loads the project's own copy of TypeScript, and its plugins.
    ServerKind(
        "typescript-language-server",
        (("typescript-language-server", "--stdio"),),
        _SCRIPTS,
        _SCRIPT_MARKERS,
        remedy="npm install --global typescript-language-server typescript@5",
        options={"disableAutomaticTypingAcquisition": True},
        outermost_root=True,
    ),
    # It runs `go list`, which fetches the toolchain and modules that the project names, and runs cgo.
    ServerKind(
        "gopls",
        (("gopls",),),
        ("go",),
        ("go.work", "go.mod"),
        remedy="go install golang.org/x/tools/gopls@latest",
        options={"diagnosticsDelay": "0s"},
    ),
    ServerKind(
        "rust-analyzer",
        (("rust-analyzer",),),
        ("rs",),
        ("Cargo.toml",),
        remedy="rustup component add rust-analyzer",
        outermost_root=True,
    ),
    # A background index would be written into the project.
    ServerKind(
        "clangd",
        (("clangd", "--background-index=false", "--use-dirty-headers", "--log=error"),),
        ("c", "cc", "cpp", "cxx", "m", "mm", *_HEADERS),
        ("compile_commands.json", "build/compile_commands.json", "compile_flags.txt", ".clangd"),
        runs_project_code=False,
        outermost_root=True,
        remedy="Install clangd from your system's packages.",
        headers=_HEADERS,
    ),
    # It runs the analyzer plugins that the project names.
    ServerKind(
        "dart",
        (("dart", "language-server", "--protocol=lsp"),),
        ("dart",),
        ("pubspec.yaml",),
        remedy="Install the Dart or Flutter SDK.",
    ),
)


def server_kinds(settings: LspSettings) -> list[ServerKind]:
    """Those that settings name come first."""
    known = {kind.name: kind for kind in KNOWN}
    kinds = []
    for name, given in settings.servers.items():
        base = known.pop(name, ServerKind(name, root_markers=(".git",)))
        kind = replace(
            base,
            commands=(given.command,) if given.command else base.commands,
            extensions=tuple(ending.lower().lstrip("*.") for ending in given.extensions) or base.extensions,
            root_markers=given.root_markers or base.root_markers,
            runs_project_code=base.runs_project_code if given.runs_project_code is None else given.runs_project_code,
            language_id=given.language_id,
            options=base.options | given.options,
            settings=base.settings | given.settings,
        )
        kinds += [kind] if given.enabled else []
    return [*kinds, *known.values()] if settings.enabled else []
