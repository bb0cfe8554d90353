"""Which folders may be indexed without being asked for."""

from pathlib import Path

from common.project import git_root, holds_home

_MARKERS = (
    *(".hg", ".jj", ".svn", ".wterm", ".wtermignore", "AGENTS.md"),
    *("pyproject.toml", "setup.py", "package.json", "deno.json", "go.mod", "Cargo.toml", "Gemfile", "composer.json"),
    *("pom.xml", "build.gradle", "build.gradle.kts", "build.sbt", "Package.swift", "pubspec.yaml", "mix.exs"),
    *("CMakeLists.txt", "meson.build", "Makefile", "build.zig"),
)


def why_not_indexed(root: Path) -> str | None:
    """Why this folder is left alone unless someone names it, or None for a project."""
    root = root.resolve()
    if holds_home(root):
        return f"{root} holds your whole home directory, so it is not indexed unasked"
    if git_root(root) or any((root / marker).exists() for marker in _MARKERS):
        return None
    return f"{root} is not a project (no git work tree or build file), so it is not indexed unasked"
