"""The commands that a shell has run, each with its output and its place on the screen."""

import asyncio
import re
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from agent.protocol.terminals import Block
from app.terminal.ghostty.screen import Pin, Point, Screen
from common.text import encodable

MAX_BLOCKS = 1000
MAX_KEPT_CHARACTERS = 4_000_000  # of output, in one pane
DROPPED = "[earlier output was dropped]"
_INTERRUPTED = {130, 141, 146, 148}  # ctrl+c, a closed pipe, and ctrl+z on macOS and Linux
_QUICK_ROWS = 300
_MAX_PROMPT_ROWS = 4


@dataclass(eq=False)
class ShellBlock:
    command: str
    cwd: str
    private: bool = False  # the shell kept it out of its history, so it stays off our disk too
    interactive: bool = False  # it read lines as ssh or another shell does, so commands may have run inside it
    exit_status: int | None = None
    seconds: float = 0.0
    output: str = ""
    started: float = field(default_factory=time.time)
    prompt: Pin | None = None
    start: Pin | None = None  # of the output
    end: Pin | None = None  # set until the output has been read off the screen
    heading: str = ""  # the prompt and command as drawn, to tell when something else has taken their place

    @property
    def failed(self) -> bool:
        return bool(self.exit_status) and self.exit_status not in _INTERRUPTED


class Blocks:
    def __init__(self, screen: Screen) -> None:
        self.all: deque[ShellBlock] = deque(maxlen=MAX_BLOCKS)
        self.running: ShellBlock | None = None
        self.line_touched = False  # whether a key has been typed at this prompt
        self.replayed_time = 0.0  # stands in for the present while old output is replayed
        self._screen = screen
        self._prompt: Pin | None = None
        self._prompt_before: Pin | None = None
        self._typing: Pin | None = None

    @property
    def _now(self) -> float:
        return self.replayed_time or time.time()

    def prompt_begins(self) -> None:
        self._prompt_before, self._prompt, self._typing = self._prompt, Pin(self._screen, self._screen.cursor), None
        self.line_touched = False

    @property
    def prompt_row(self) -> int:
        """Where the present prompt starts, counting a row of output that the shell has padded up to it."""
        prompt, cursor = self._prompt and self._prompt.point, self._screen.cursor
        first = max(prompt.row if prompt and prompt <= cursor else 0, cursor.row - _MAX_PROMPT_ROWS)
        return first - (first > 0 and self._screen.wraps(first - 1))

    def user_types(self) -> None:
        """The first key after a prompt shows where that prompt ends."""
        self.line_touched = True
        if not self._typing and not self.running and self._prompt:
            cursor, prompt = self._screen.cursor, self._prompt.point
            if prompt and cursor > prompt and cursor.column:
                self._typing = Pin(self._screen, cursor)

    def typed(self) -> str:
        """The command line as the screen shows it, for when the shell cannot say."""
        cursor = self._screen.cursor
        line = self._between(self._screen.line_at(max(cursor.row - 1, 0))[0], cursor)
        typing = self._typing and self._typing.point
        # A prompt ends in a sign. If this one does not, keys that were typed ahead have been taken for part of it.
        if typing and typing < cursor and re.search(r"[^\w\s]$", self._between(Point(typing.row, 0), typing)):
            return self._between(typing, cursor)
        return re.sub(r"^.*?[$#>%❯] ", "", line, count=1)

    def since_last_prompt(self) -> str:
        """What came between the last two prompts, where that made no block: a syntax error, perhaps."""
        before, now = (pin and pin.point for pin in (self._prompt_before, self._prompt))
        return self._between(before, now).partition("\n")[2] if before and now else ""

    def begin(self, command: str, cwd: str, private: bool = False) -> ShellBlock:
        self.settle()
        cursor = self._screen.cursor
        block = ShellBlock(command, cwd, private, started=self._now, start=Pin(self._screen, cursor))
        prompt = self._prompt and self._prompt.point
        if not prompt or prompt >= cursor:  # the screen was cleared at the prompt
            prompt = self._screen.line_at(max(cursor.row - 1, 0))[0]
        block.prompt, block.heading = Pin(self._screen, prompt), self._between(prompt, cursor)
        for older in reversed(self.all):
            if point := older.prompt and older.prompt.point:
                if point < prompt:
                    break
                older.prompt = older.start = None
        self.all.append(block)
        self.running = block
        return block

    def finish(self, exit_status: int) -> ShellBlock | None:
        if not (block := self.running):
            return None
        self.running = None
        block.exit_status, block.seconds = exit_status, max(self._now - block.started, 0)
        cursor, start = self._screen.cursor, block.start and block.start.point
        block.end = Pin(self._screen, cursor)
        if cursor.row - (start.row if start else 0) < _QUICK_ROWS:
            self.settle()
        else:  # let the prompt be drawn first
            asyncio.get_running_loop().call_later(0.05, self.settle)
        return block

    def settle(self) -> None:
        """Take the last block's output off the screen, before something clears it."""
        if not self.all or not (block := self.all[-1]).end:
            return
        block.output, block.end = self._output(block, block.end.point), None
        room = MAX_KEPT_CHARACTERS
        for kept in reversed(self.all):
            if len(kept.output) > max(room, 2000):
                kept.output = f"{DROPPED}\n{kept.output[-max(room, 1900) :]}"
            room -= len(kept.output)

    def snapshot(self, block: ShellBlock, brief: bool = False) -> Block:
        """Of a running command, a brief one reads no more than is on the screen."""
        self.settle()
        output, seconds = block.output, block.seconds
        if block is self.running:
            output, seconds = self._output(block, self._screen.end, brief), time.time() - block.started
        return Block(encodable(block.command), encodable(block.cwd), output, block.exit_status, seconds)

    def place(self, block: ShellBlock) -> tuple[Point, Point] | None:
        """Where its prompt and its output start, if they are still there."""
        prompt, start = block.prompt and block.prompt.point, block.start and block.start.point
        return (prompt, start) if prompt and start and self._between(prompt, start) == block.heading else None

    def in_rows(self, first: int, last: int) -> Iterator[ShellBlock]:
        """Those whose command ends in these rows, newest first."""
        for block in reversed(self.all):
            if start := block.start and block.start.point:
                if start.row <= first:
                    return
                if start.row - 1 <= last:
                    yield block

    def _output(self, block: ShellBlock, end: Point | None, brief: bool = False) -> str:
        if self._screen.alternate or not end:
            return self._screen.screen_text()
        start = block.start and block.start.point
        top = self._screen.history_rows
        if start and start.row > top and not any(map(self.place, self.in_rows(top, start.row))):
            start = Point(top, 0)  # no command is left above it, not even its own: it cleared the screen
        if brief:
            start = max(start or Point(0, 0), Point(top, 0))
        text = self._between(start or Point(0, 0), end) if not start or start < end else ""
        text = self._screen.tabs.restore(text)
        if end.column == 0 and end.row and self._screen.wraps(end.row - 1):
            text = re.sub(r"[%#]$", "", text)  # zsh's sign for a last line with no line feed
        return text if start or not text else f"{DROPPED}\n{text}"

    def _between(self, start: Point, end: Point) -> str:
        """Up to, but not including, `end`."""
        if start >= end:
            return ""
        last = Point(end.row, end.column - 1) if end.column else Point(end.row - 1, self._screen.size[0])
        return self._screen.text(start, last).rstrip()
