"""The grep tool: lines that match a regular expression."""

import re
from collections import defaultdict
from pathlib import Path

from pydantic import Field

from agent.context import Context
from agent.policy.masking import mask_secrets
from agent.policy.needs import ReadPath
from agent.running.ripgrep import ripgrep
from agent.running.wildcards import alternatives_of, matcher_of
from agent.tools.base import Arguments, tool
from index.common.errors import WtermError
from index.common.secret_files import is_secret, is_secret_place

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
        hint = " Wildcards belong in `glob`." if "*" in arguments.path else ""
        raise WtermError(f"{arguments.path} {'is no file or folder' if place.exists() else 'does not exist'}.{hint}")
    if "\0" in arguments.pattern + arguments.glob:
        raise WtermError("A pattern cannot hold a NUL character.")
    globs = _globs(arguments.glob) if place.is_dir() else []
    matches = _Matches(context, place, globs)
    try:
        whole = await ripgrep([*_options(arguments), *_narrowing(globs)], place, b"\n", matches.take)
    except WtermError as error:
        hint = "\nSet `literal` to search for the text as it is." if "regex" in str(error) else ""
        raise WtermError(f"{str(error).partition('Consider enabling')[0].strip()}{hint}") from None
    lines = [line for _, found in sorted(matches.by_file.items()) for line in found]
    if not whole:
        lines.append("[Stopped early, so there may be more. Narrow the pattern, path or glob.]")
    if not lines and r"\|" in arguments.pattern and not arguments.literal:
        return r"No matches. `\|` is a plain bar here: write `a|b` for either."
    return "\n".join(lines) or "No matches."


def _options(arguments: GrepArguments) -> list[str]:
    pattern = re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", arguments.pattern) if arguments.literal else arguments.pattern
    any_ending = _LINE_BREAK.sub(lambda found: r"(?:\r?\n)" if found[1] else found[0], pattern)
    wanted = {
        "--ignore-case": arguments.ignore_case,
        "--count": arguments.files_only,
        "--multiline": any_ending != pattern,
        f"--glob={arguments.glob}": arguments.glob.startswith("!"),
    }
    return [
        *("--with-filename", "--line-number", "--column", "--no-heading", "--no-context-separator", "--crlf"),
        *(f"--max-columns={_COLUMNS_READ}", "--max-columns-preview", f"--context={arguments.context}"),
        *(option for option, given in wanted.items() if given),
        f"--regexp={any_ending}",
    ]


def _globs(given: str) -> list[str]:
    if not given or given.startswith("!"):
        return []
    listed = [given] if "{" in given else given.split(",")
    globs = [one for part in listed for one in alternatives_of(part.strip())]
    return [one.lstrip("/").removeprefix("./") if "/" in one else f"**/{one}" for one in globs]


def _narrowing(globs: list[str]) -> list[str]:
    """Spares ripgrep the files whose names rule them out. Unlike its globs, its types leave ignored files alone."""
    names = [glob.rpartition("/")[2] for glob in globs]
    plain = names and all(re.fullmatch(r"[\w*?.-]+", name) for name in names)
    return [*(f"--type-add=wanted:{name}" for name in names), "--type=wanted"] if plain else []


class _Matches:
    def __init__(self, context: Context, place: Path, globs: list[str]) -> None:
        self.by_file: dict[str, list[str]] = defaultdict(list)
        self._context, self._place = context, place
        self._is_wanted = matcher_of(globs) if globs else None
        self._lines = self._characters = 0

    def take(self, record: str) -> bool:
        parts = _RECORD.fullmatch(record)
        if not parts:
            if self._place.is_file() and "binary file matches" in record:
                self.by_file[""].append(f"{self._context.label(self._place)} is a binary file that matches.")
            return True
        path, number, column, mark, text = parts.groups()
        label = self._context.label(path)
        if self._is_wanted and not any(map(self._is_wanted, (label, path.removeprefix(f"{self._place}/")))):
            return True
        # Even saying that a secret file matched would let its content be guessed. One asked for by name was approved.
        if is_secret(path) and not is_secret_place(self._place):
            return True
        line = f"{label}{mark}{number}{mark}{_around(text, int(column or 1))}" if mark else f"{label} ({number})"
        self._lines, self._characters = self._lines + 1, self._characters + len(line)
        if self._lines > MAX_LINES or self._characters > self._context.output_limit * 0.8:
            return False
        self.by_file[label].append(line)
        return True


def _around(line: str, column: int) -> str:
    """The part of a long line that holds the match. It is masked first, as half a secret would not be known for one."""
    raw = line.encode(errors="surrogateescape")
    if len(line) <= MAX_COLUMNS:
        return raw.decode(errors="replace")
    before, text = (mask_secrets(part.decode(errors="replace")) for part in (raw[:column], raw))
    start = max(0, min(len(before) - MAX_COLUMNS // 3, len(text) - MAX_COLUMNS))
    end = start + MAX_COLUMNS
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
