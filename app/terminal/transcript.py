"""A program whose output is kept from its start, also after the scrollback has moved on."""

from collections.abc import Mapping, Sequence

from app.terminal.ghostty.screen import Pin, Point
from app.terminal.program import Program

MAX_HEAD_CHARACTERS = 2_000_000
GAP = "[… output that was not kept …]"

# Together they stay below the scrollback's 10,000 rows, so no row leaves it unsaved.
_UNSAVED_ROWS = 4_000
_PIECE_BYTES = 4_096


class TranscribedProgram(Program):
    def __init__(self, argv: Sequence[str], cwd: str, env: Mapping[str, str]) -> None:
        super().__init__(argv, cwd, env)
        self._head = ""
        self._unsaved = Pin(self.screen, Point(0, 0))

    def transcript(self) -> str:
        if self.full_screen or not self._head:
            return self.text()
        if start := self._unsaved.point:
            return self._head + self.screen.text(start)
        return f"{self._head.rstrip()}\n{GAP}\n{self.text()}"

    def _output(self, data: bytes) -> None:
        while len(data) > _PIECE_BYTES and len(self._head) < MAX_HEAD_CHARACTERS:
            self.screen.feed(data[:_PIECE_BYTES])
            self._save_old_rows()
            data = data[_PIECE_BYTES:]
        super()._output(data)
        if len(self._head) < MAX_HEAD_CHARACTERS:
            self._save_old_rows()

    def _save_old_rows(self) -> None:
        start, top = self._unsaved.point or Point(0, 0), Point(self.screen.history_rows, 0)
        if top.row - start.row > _UNSAVED_ROWS and not self.full_screen:
            # Cutting the whole by the length of its end keeps a wrapped line in one piece.
            whole, on_screen = self.screen.text(start), self.screen.text(top)
            self._head += whole[: len(whole) - len(on_screen)]
            self._unsaved = Pin(self.screen, top)
