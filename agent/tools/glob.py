"""The glob tool: files by name."""

from itertools import takewhile
from pathlib import Path, PurePosixPath

from pydantic import Field

from agent.context import Context
from agent.policy.needs import ReadPath
from agent.running.ripgrep import ripgrep
from agent.tools.base import Arguments, tool
from index.common.errors import WtermError

MAX_SHOWN = 500
MAX_COUNTED = 50_000
MAX_STARS = 12
MAX_ALTERNATIVES = 200


class GlobArguments(Arguments):
    pattern: str = Field(min_length=1, max_length=1000, description="e.g. src/**/*.{ts,tsx}. With no / at any depth")


def _split(context: Context, pattern: str) -> tuple[Path, str]:
    """The folder that the pattern spells out, and the pattern below it."""
    parts = PurePosixPath(pattern).parts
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
    import bracex
    from wcmatch import glob as wildcards

    folder, pattern = _split(context, arguments.pattern)
    if not folder.is_dir():
        return f"No files match: there is no folder {context.label(folder)}."
    try:
        alternatives = bracex.expand(pattern, keep_escapes=True, limit=MAX_ALTERNATIVES)
    except bracex.ExpansionLimitException:
        raise WtermError(f"The pattern has over {MAX_ALTERNATIVES} alternatives.") from None
    if any(alternative.count("*") > MAX_STARS for alternative in alternatives):
        raise WtermError(f"The pattern has over {MAX_STARS} stars.")
    # Brackets are common in real names, such as app/[id]/page.tsx, so the plain reading counts too.
    alternatives += [alternative.replace("[", r"\[") for alternative in alternatives if "[" in alternative]
    matcher = wildcards.compile(alternatives, flags=wildcards.GLOBSTAR | wildcards.DOTGLOB)
    prefix, found = f"{folder}/".replace("//", "/"), list[str]()

    def take(path: str) -> bool:
        if matcher.match(path.removeprefix(prefix)):
            found.append(path)
        return len(found) < MAX_COUNTED

    # ripgrep's own --glob would bring ignored files back.
    whole = await ripgrep(["--files"], folder, b"\0", take)
    shallowest = sorted(found, key=lambda path: (path.count("/"), path))[:MAX_SHOWN]
    lines = sorted(map(context.label, shallowest))
    if len(found) > MAX_SHOWN or not whole:
        lines.append(f"[{len(lines)} of {'' if whole else 'at least '}{len(found):,} files. Narrow the pattern.]")
    return "\n".join(lines) or "No files match."
