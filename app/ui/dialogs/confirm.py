"""Yes or no, detach or end, and a line of text."""

import shlex
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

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


class Quit(Dialog[Literal["detach", "end"]]):
    BINDINGS: ClassVar[list[BindingType]] = [
        ("d,D", "dismiss('detach')"),
        ("y,Y,e,E", "dismiss('end')"),
        ("n,N", "dismiss(None)"),
    ]

    def __init__(self, session: str, jobs: Sequence[str]) -> None:
        super().__init__("Quit wterm?", [("d", "detach"), ("y", "end the session"), ("n", "stay")], unasked=False)
        advice = f"Detach to leave everything running, and return with: wterm attach {shlex.quote(session)}"
        self._text = f"{still_running(jobs)}\n\n{advice}" if jobs else advice

    def body(self) -> ComposeResult:
        yield Static(visible(self._text), markup=False)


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
