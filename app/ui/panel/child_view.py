"""A child agent's transcript, live."""

from collections.abc import Callable

from textual.app import ComposeResult

from app.ui.dialogs.base import Dialog
from app.ui.panel.transcript import Transcript
from app.ui.panel.transcript_view import TranscriptView


class ChildView(Dialog[None]):
    def __init__(self, name: str, transcript: Transcript, copy: Callable[[str], None]) -> None:
        hints = [("up", "back"), ("down", "on"), ("enter", "unfold"), ("c", "copy"), ("escape", "close")]
        super().__init__(f"Child agent {name}", hints, unasked=False, full=True)
        self._view = TranscriptView(transcript)
        self._copy = copy

    def body(self) -> ComposeResult:
        yield self._view

    def on_mount(self) -> None:
        self.set_interval(0.2, self._view.redraw)

    def on_transcript_view_copied(self, event: TranscriptView.Copied) -> None:
        self._copy(event.text)
