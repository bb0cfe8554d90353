"""A program whose output is kept from its start, also after the scrollback has moved on."""

from app.terminal.ghostty.screen import Pin, Point
from app.terminal.program import Program
from app.terminal.pty import PIECE_BYTES, PtyChild

MAX_HEAD_CHARACTERS = 2_000_000
GAP = "[… output that was not kept …]"

# With the rows that one more piece can add, this stays below the scrollback's 10,000, so no row leaves it unsaved.
_UNSAVED_ROWS = 8_000 - PIECE_BYTES


class TranscribedProgram(Program):
    def __init__(self, child: PtyChild, columns: int, rows: int) -> None:
        super().__init__(child, columns, rows)
        self._head = ""
        self._open_line = ""  # the start of a wrapped line, whose end is still on the screen
        self._unsaved = Pin(self.screen, Point(0, 0))

    def transcript(self) -> str:
        if self.full_screen:
            return self.text()
        with_tabs, start = self.screen.tabs.restore, self._unsaved.point
        if not self._head and not self._open_line:
            return with_tabs(self.text())
        if start:
            return self._head + with_tabs(self._open_line + self.screen.text(start))
        return f"{(self._head + self._open_line).rstrip()}\n{GAP}\n{with_tabs(self.text())}"

    def free_screen(self) -> None:
        """Once it is over, and nothing shows it. The collector knows nothing of that memory, so it would be late."""
        self.screen.stop_listening()
        self._listeners.clear()
        del self._unsaved, self.frames, self.screen

    def _feed(self, piece: bytes) -> None:
        super()._feed(piece)
        if len(self._head) + len(self._open_line) < MAX_HEAD_CHARACTERS:
            self._save_old_rows()

    def _save_old_rows(self) -> None:
        start, top = self._unsaved.point or Point(0, 0), Point(self.screen.history_rows, 0)
        if top.row - start.row > _UNSAVED_ROWS and not self.full_screen:
            # Cutting the whole by the length of its end keeps a wrapped line in one piece.
            whole = self._open_line + self.screen.text(start)
            cut = len(whole) - len(self.screen.text(top))
            self._open_line = whole[whole.rfind("\n", 0, cut) + 1 : cut]
            if len(self._open_line) < cut:
                self._head += self.screen.tabs.restore(whole).rsplit("\n", whole.count("\n", cut) + 1)[0] + "\n"
            self._unsaved = Pin(self.screen, top)
