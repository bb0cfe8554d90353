"""The glob tool: files by name."""

from itertools import takewhile
from pathlib import Path, PurePosixPath

from pydantic import Field

from agent.context import Context
from agent.policy.needs import ReadPath
from agent.running.ripgrep import ripgrep
from agent.running.wildcards import alternatives_of, matcher_of
from agent.tools.base import Arguments, tool

MAX_SHOWN = 500
MAX_COUNTED = 50_000


class GlobArguments(Arguments):
    pattern: str = Field(min_length=1, max_length=1000, description="e.g. src/**/*.{ts,tsx}. With no / at any depth")


def _split(context: Context, pattern: str) -> tuple[Path, str]:
    """The folder that the pattern spells out, and the pattern below it."""
    parts = PurePosixPath(f"{pattern}*" if pattern.endswith("/") else pattern).parts
    if not set(pattern) & set("*?{") and context.resolve(pattern).is_dir():
        return context.resolve(pattern), "**"
    if "/" not in pattern:
        return context.root, f"**/{pattern}"
    plain = list(takewhile(lambda part: not set(part) & set("*?[{"), parts[:-1]))
    return context.resolve(str(Path(*plain))), "/".join(parts[len(plain) :])


@tool(
    kind="search",
    title=lambda arguments: f"Find {arguments.pattern}",
    needs=lambda context, arguments: [ReadPath(_split(context, arguments.pattern)[0])],
    concurrent=True,
    lean=True,
)
async def glob(context: Context, arguments: GlobArguments) -> str:
    """List files by name pattern. Skips ignored files, unless the pattern starts in their folder."""
    folder, pattern = _split(context, arguments.pattern)
    if not folder.is_dir():
        return f"No files match: there is no folder {context.label(folder)}."
    alternatives = alternatives_of(pattern)
    matches, matches_in_any_case = matcher_of(alternatives), matcher_of(alternatives, ignore_case=True)
    prefix, found, in_other_case = f"{folder}/".replace("//", "/"), list[str](), list[str]()

    def take(path: str) -> bool:
        if matches_in_any_case(below := path.removeprefix(prefix)):
            (found if matches(below) else in_other_case).append(path)
        return len(found) < MAX_COUNTED

    whole = await ripgrep(["--files"], folder, b"\0", take)
    shallowest = sorted(found, key=lambda path: (path.count("/"), path))[:MAX_SHOWN]
    lines = sorted(map(context.label, shallowest))
    if len(found) > MAX_SHOWN or not whole:
        lines.append(f"[{len(lines)} of {'' if whole else 'at least '}{len(found):,} files. Narrow the pattern.]")
    if not lines and (near := ", ".join(map(context.label, sorted(in_other_case)[:20]))):
        return f"No files match. In other letter case there are: {near}"
    return "\n".join(lines) or "No files match."
