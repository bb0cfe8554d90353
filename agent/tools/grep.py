"""The grep tool: lines that match a regular expression."""

import re
from collections import defaultdict
from pathlib import Path

from pydantic import Field

from agent.context import Context
from agent.policy.needs import ReadPath
from agent.running.ripgrep import ripgrep
from agent.tools.base import Arguments, tool
from index.common.errors import WtermError
from index.common.secret_files import is_secret, is_secret_place

MAX_LINES = 400
MAX_COLUMNS = 300

_RECORD = re.compile(r"(/[^\0]*)\0(\d+)([:-]?)(.*?)\r?", re.DOTALL)


class GrepArguments(Arguments):
    pattern: str = Field(min_length=1, max_length=10_000, description="Rust regex")
    path: str = Field(".", description="File or folder")
    glob: str = Field("", description="Only such files, e.g. *.py")
    literal: bool = False
    ignore_case: bool = False
    context: int = Field(0, ge=0, le=20, description="Lines around each match")
    files_only: bool = False


@tool(
    kind="search",
    title=lambda arguments: f"Grep {arguments.pattern}" + (f" in {arguments.path}" if arguments.path != "." else ""),
    needs=lambda context, arguments: [ReadPath(context.resolve(arguments.path))],
    concurrent=True,
    lean=True,
)
async def grep(context: Context, arguments: GrepArguments) -> str:
    """Find exact text or a regex in files, as path:line:text. Skips ignored, binary and secret files."""
    place = context.resolve(arguments.path)
    if not place.is_dir() and not place.is_file():
        raise WtermError(f"{arguments.path} {'is no file or folder' if place.exists() else 'does not exist'}.")
    matches = _Matches(context, place)
    try:
        whole = await ripgrep(_options(arguments), place, b"\n", matches.take)
    except WtermError as error:
        hint = "\nSet `literal` to search for the text as it is." if "regex" in str(error) else ""
        raise WtermError(f"{error}{hint}") from None
    lines = [line for _, found in sorted(matches.by_file.items()) for line in found]
    if not whole:
        lines.append("[Stopped early, so there may be more. Narrow the pattern, path or glob.]")
    return "\n".join(lines) or "No matches."


def _options(arguments: GrepArguments) -> list[str]:
    if "\0" in arguments.pattern + arguments.glob:
        raise WtermError("A pattern cannot hold a NUL character.")
    wanted = {
        f"--glob={arguments.glob}": arguments.glob,
        "--fixed-strings": arguments.literal,
        "--ignore-case": arguments.ignore_case,
        "--count": arguments.files_only,
        "--multiline": "\n" in arguments.pattern,
    }
    return [
        *("--with-filename", "--line-number", "--no-heading", "--no-context-separator", "--crlf", "--engine=auto"),
        *(f"--max-columns={MAX_COLUMNS}", "--max-columns-preview", f"--context={arguments.context}"),
        *(option for option, given in wanted.items() if given),
        f"--regexp={arguments.pattern}",
    ]


class _Matches:
    def __init__(self, context: Context, place: Path) -> None:
        self.by_file: dict[str, list[str]] = defaultdict(list)
        self._context, self._place = context, place
        self._lines = self._characters = 0

    def take(self, record: str) -> bool:
        parts = _RECORD.fullmatch(record)
        if not parts:
            if self._place.is_file() and "binary file matches" in record:
                self.by_file[""].append(f"{self._context.label(self._place)} is a binary file that matches.")
            return True
        path, number, mark, text = parts.groups()
        # Even saying that a secret file matched would let its content be guessed. One asked for by name was approved.
        if is_secret(path) and not is_secret_place(self._place):
            return True
        label = self._context.label(path)
        line = f"{label}{mark}{number}{mark}{text}" if mark else f"{label} ({number})"
        self._lines, self._characters = self._lines + 1, self._characters + len(line)
        if self._lines > MAX_LINES or self._characters > self._context.output_limit * 0.8:
            return False
        self.by_file[label].append(line)
        return True
