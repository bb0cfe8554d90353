"""Yes or no, and a line of text."""

from collections.abc import Sequence
from typing import Any, ClassVar

from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.widgets import Input, Static

from app.ui.dialogs.base import Dialog
from app.ui.dialogs.controls import Field
from common.text import visible


class Confirm(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [("y,Y", "dismiss(True)"), ("n,N", "dismiss(False)")]

    def __init__(self, heading: str, text: str, yes: str = "yes", no: str = "no", *, unasked: bool = True) -> None:
        super().__init__(heading, [("y", yes), ("n", no)], unasked=unasked)
        self._text = text

    def body(self) -> ComposeResult:
        yield Static(visible(self._text), markup=False)


def still_running(jobs: Sequence[str]) -> str:
    lines = ["  " + job.strip().partition("\n")[0][:70] for job in jobs[:8]]
    return "\n".join(["Still running:", *lines, *[f"  and {len(jobs) - 8} more"] * (len(jobs) > 8)])


async def may_end(app: App[Any], question: str, jobs: Sequence[str], yes: str) -> bool:
    """Asks only if something would be ended."""
    return not jobs or bool(await Confirm(question, still_running(jobs), yes, "keep", unasked=False).ask(app))


class AskLine(Dialog[str]):
    """The user opens this one, so it takes keys at once."""

    DEFAULT_CSS = "AskLine Static { margin-bottom: 1; }"

    def __init__(self, heading: str, text: str = "", value: str = "", *, secret: bool = False) -> None:
        super().__init__(heading, [("enter", "accept"), ("escape", "cancel")], unasked=False)
        self._text = text
        self._field = Field(value, password=secret)

    def body(self) -> ComposeResult:
        if self._text:
            yield Static(visible(self._text), markup=False)
        yield self._field

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip())
