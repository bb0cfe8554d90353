"""The grep tool: lines that match a regular expression."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from pydantic import Field

from agent.changes.files import ProjectFiles
from agent.core.context import Context
from agent.core.feature import Feature
from agent.core.tools import Arguments, tool
from agent.features.files.ripgrep import MAX_SECONDS, ripgrep
from agent.features.files.selection import FileSelection
from agent.policy.permissions import ReadPath
from agent.policy.secrets.shapes import mask_shapes
from common.errors import WtermError
from common.left_out import Reason

MAX_LINES = 400
MAX_COLUMNS = 300

_COLUMNS_READ = 20_000
_RECORD = re.compile(r"(/[^\0]*)\0(\d+)(?::(\d+))?([:-]?)(.*?)\r?", re.DOTALL)
_LINE_BREAK = re.compile(r"(\n|\\n)|\\.|\[(?:\\.|[^\]\\])*")  # the rest steps over escapes and classes


class GrepArguments(Arguments):
    pattern: str = Field(min_length=1, max_length=10_000, description="Rust regex")
    path: str = Field(".", description="File or folder")
    glob: str = Field("", description="Only such files, e.g. *.py")
    literal: bool = False
    ignore_case: bool = False
    context: int = Field(0, ge=0, le=20, description="Lines around each match")
    files_only: bool = False


def _options(arguments: GrepArguments) -> list[str]:
    pattern = re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", arguments.pattern) if arguments.literal else arguments.pattern
    any_ending = _LINE_BREAK.sub(lambda found: r"(?:\r?\n)" if found[1] else found[0], pattern)
    wanted = {
        "--ignore-case": arguments.ignore_case,
        "--count": arguments.files_only,
        "--multiline": any_ending != pattern,
    }
    return [
        *("--with-filename", "--line-number", "--column", "--no-heading", "--no-context-separator", "--crlf"),
        *(f"--max-columns={_COLUMNS_READ}", "--max-columns-preview", f"--context={arguments.context}"),
        *(option for option, given in wanted.items() if given),
        f"--regexp={any_ending}",
    ]


class _Matches:
    def __init__(self, files: ProjectFiles, place: Path, is_searched: Callable[[str], bool], room: int) -> None:
        self.by_file: dict[str, list[str]] = defaultdict(list)
        self._files, self._place, self.is_searched, self._room = files, place, is_searched, room
        self._lines = self._characters = 0

    @property
    def is_full(self) -> bool:
        return self._lines > MAX_LINES or self._characters > self._room * 0.8

    def take(self, record: str) -> bool:
        parts = _RECORD.fullmatch(record)
        if not parts:
            if self._files.is_file(self._place) and "binary file matches" in record:
                self.by_file[""].append(f"{self._files.label(self._place)} is a binary file that matches.")
            return True
        path, number, column, mark, text = parts.groups()
        if not self.is_searched(path):
            return True
        label = self._files.label(path)
        line = f"{label}{mark}{number}{mark}{_around(text, int(column or 1))}" if mark else f"{label} ({number})"
        self._lines, self._characters = self._lines + 1, self._characters + len(line)
        if self.is_full:
            return False
        self.by_file[label].append(line)
        return True


def _around(line: str, column: int) -> str:
    """The part of a long line that holds the match. It is masked first, as half a secret would not be known for one."""
    raw = line.encode(errors="surrogateescape")
    if len(line) <= MAX_COLUMNS:
        return raw.decode(errors="replace")
    before, text = (mask_shapes(part.decode(errors="replace")) for part in (raw[:column], raw))
    start = max(0, min(len(before) - MAX_COLUMNS // 3, len(text) - MAX_COLUMNS))
    end = start + MAX_COLUMNS
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")


class Grep(Feature):
    def __init__(self, context: Context, files: ProjectFiles) -> None:
        self._context = context
        self._files = files

    @tool(
        kind="search",
        title=lambda arguments: (
            f"Grep {arguments.pattern}" + (f" in {arguments.path}" if arguments.path != "." else "")
        ),
        permissions=lambda self, arguments: [ReadPath(self._files.resolve(arguments.path))],
        concurrent=True,
        lean=True,
    )
    async def grep(self, arguments: GrepArguments) -> str:
        """Find exact text or a regex in files, as path:line:text. Skips binary and secret files, and ignored ones
        unless `path` names them."""
        place = self._files.resolve(arguments.path)
        is_folder = self._files.is_dir(place)
        if not is_folder and not self._files.is_file(place):
            hint = " Wildcards belong in `glob`." if "*" in arguments.path else ""
            raise WtermError(
                f"{arguments.path} {'is no file or folder' if self._files.exists(place) else 'does not exist'}.{hint}"
            )
        if "\0" in arguments.pattern + arguments.glob:
            raise WtermError("A pattern cannot hold a NUL character.")
        selection = FileSelection(self._files, place, arguments.glob if is_folder else "")
        listed = await self._files.under(selection.starts if is_folder else [])
        matches = _Matches(self._files, place, selection.searched_in(listed), self._context.output_limit)
        searching = ripgrep(
            [*_options(arguments), *selection.options],
            selection.starts,
            selection.skipped(listed),
            matches.take,
            self._files.prefix,
        )
        try:
            outcome, left_out = await asyncio.gather(searching, asyncio.to_thread(selection.left_out, listed))
        except WtermError as error:
            hint = "\nSet `literal` to search for the text as it is." if "regex" in str(error) else ""
            raise WtermError(f"{str(error).partition('Consider enabling')[0].strip()}{hint}") from None
        left_out |= dict.fromkeys(filter(matches.is_searched, outcome.unreadable), Reason.UNREADABLE)
        lines = [line for _, found in sorted(matches.by_file.items()) for line in found]
        if matches.is_full or outcome.is_late:
            why = f"after {MAX_SECONDS} s, out of time" if outcome.is_late else "early"
            lines.append(f"[Stopped {why}, so there may be more. Narrow the pattern, path or glob.]")
        if not lines:
            left_out |= dict.fromkeys(selection.ignored(listed), Reason.IGNORED)
            has_bar = r"\|" in arguments.pattern and not arguments.literal
            lines = [r"No matches. `\|` is a plain bar here: write `a|b` for either." if has_bar else "No matches."]
        return "\n".join([*lines, *listed.note(left_out)])

    tools = (grep,)
