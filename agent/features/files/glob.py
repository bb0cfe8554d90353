"""The glob tool: files by name."""

import asyncio
import heapq
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path, PurePosixPath

from pydantic import Field

from agent.changes.files import Listed, ProjectFiles
from agent.core.feature import Feature
from agent.core.tools import Arguments, tool
from agent.features.files.wildcards import alternatives_of, matcher_of, start_of
from agent.policy.permissions import ReadPath
from common.left_out import Reason
from common.listing import Folder, prefix_of

MAX_SHOWN = 500


class GlobArguments(Arguments):
    pattern: str = Field(min_length=1, max_length=1000, description="e.g. src/**/*.{ts,tsx}. With no / at any depth")


def _answer(listed: Listed, folder: Path, alternatives: list[str], label: Callable[[str], str]) -> str:
    prefix = prefix_of(folder)
    exact, any_case = matcher_of(alternatives), matcher_of(alternatives, ignore_case=True)
    is_likely = matcher_of([one.rpartition("/")[2] for one in alternatives], ignore_case=True)

    def matching(names_in: Callable[[Folder], list[str]], matches: Callable[[str], object] = exact) -> list[str]:
        paths = (one.prefix + name for one in listed.folders for name in filter(is_likely, names_in(one)))
        return [path for path in paths if matches(path.removeprefix(prefix))]

    found = matching(lambda one: one.files)
    left_out = dict.fromkeys(matching(lambda one: one.links), Reason.LINK)
    lines = sorted(map(label, heapq.nsmallest(MAX_SHOWN, found, key=lambda path: (path.count("/"), path))))
    if len(found) > MAX_SHOWN:
        lines.append(f"[{len(lines)} of {len(found):,} files. Narrow the pattern.]")
    if not lines:
        left_out |= dict.fromkeys(matching(lambda one: one.ignored_files), Reason.IGNORED)
        near = ", ".join(map(label, sorted(matching(lambda one: one.files, any_case))[:20]))
        lines = [f"No files match. In other letter case there are: {near}" if near else "No files match."]
    return "\n".join([*lines, *listed.note(left_out)])


class Glob(Feature):
    def __init__(self, files: ProjectFiles) -> None:
        self._files = files

    def _split(self, pattern: str) -> tuple[Path, str]:
        """The folder that the pattern spells out, and the pattern below it."""
        parts = PurePosixPath(f"{pattern}*" if pattern.endswith("/") else pattern).parts
        if not set(pattern) & set("*?{") and self._files.is_dir(self._files.resolve(pattern)):
            return self._files.resolve(pattern), "**"
        if "/" not in pattern:
            return self._files.root, f"**/{pattern}"
        plain = list(takewhile(lambda part: not set(part) & set("*?[{"), parts[:-1]))
        return self._files.resolve(str(Path(*plain))), "/".join(parts[len(plain) :])

    @tool(
        kind="search",
        title=lambda arguments: f"Find {arguments.pattern}",
        permissions=lambda self, arguments: [ReadPath(self._split(arguments.pattern)[0])],
        concurrent=True,
        lean=True,
    )
    async def glob(self, arguments: GlobArguments) -> str:
        """List files by name pattern. Skips ignored files, unless the pattern starts in their folder."""
        folder, pattern = self._split(arguments.pattern)
        if not self._files.is_dir(folder):
            return f"No files match: there is no folder {self._files.label(folder)}."
        alternatives = alternatives_of(pattern)
        listed = await self._files.under(start_of(self._files, folder, one) or folder for one in alternatives)
        return await asyncio.to_thread(_answer, listed, folder, alternatives, self._files.label)

    def start_turn(self) -> None:
        self._files.prepare()

    tools = (glob,)
