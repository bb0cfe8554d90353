"""The dialog that every other is built on. It takes no key that was meant for something else."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, Protocol, TypeVar

from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.app import App, ComposeResult
from textual.await_complete import AwaitComplete
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.geometry import Region
from textual.renderables.background_screen import BackgroundScreen
from textual.widget import Widget

from app.ui.dialogs.hints import Hint, KeyHints
from app.ui.messages import ScreenOpened
from app.ui.textual_adapter import MouseFilterScreen
from common.text import visible

Answer = TypeVar("Answer")

# About the time that it takes to see a dialog and react to it.
SETTLE_SECONDS = 0.3
WIDTH = 84
_KEEP_UP_SECONDS = 0.1


class Dock(Protocol):
    """The panel, as the place of a request."""

    @property
    def room(self) -> Region:
        """All that a request may cover. It stands at the bottom of that."""

    def reserve(self, rows: int) -> None: ...


class _Dimmed:
    """Textual tints what lies behind a dialog only where it knows the colours, which the outer terminal sets."""

    def __init__(self, behind: BackgroundScreen) -> None:
        self._behind = behind

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterable[Segment]:
        return Segment.apply_style(console.render(self._behind, options), post_style=Style(dim=True, bold=False))


class Dialog(MouseFilterScreen[Answer | None]):
    """A frame with a heading, `body()` and key hints. Answer with `dismiss(value)`; Esc answers None.

    One that the user did not open (`unasked`) is deaf until it has been on screen, with no key pressed, for a
    moment. Until then it shows no hints, and keys go on to the widget that had the focus.
    """

    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [("escape,ctrl+c", "decline")]
    MODE_KEY = "shift+tab"
    DEFAULT_CSS = """
    Dialog { align: center middle; overflow: hidden; }
    Dialog > #frame {
        max-width: 100%; height: auto; max-height: 100%; padding: 0 1;
        background: $surface; border: round $primary; border-title-style: bold; border-title-color: $foreground;
    }
    Dialog > #frame > KeyHints { dock: bottom; margin-top: 1; }
    Dialog.-docked { align: left bottom; }
    Dialog * { scrollbar-size-vertical: 1; }
    """

    def __init__(self, heading: str, hints: Sequence[Hint] = (), *, unasked: bool = True, full: bool = False) -> None:
        super().__init__()
        self.frame = Vertical(id="frame")
        self.place: Callable[[], str] = str  # of a request among those that wait, which its heading shows
        self.show_heading(heading)
        self.frame.styles.width, self.frame.styles.height = ("100%", "100%") if full else (WIDTH, None)
        self._hints = tuple(hints)
        self._hint_row = KeyHints(() if unasked else hints)
        self._listening_since = math.inf if unasked else 0.0
        self._last_key = 0.0
        self._interrupted: Widget | None = None
        self._answered = False
        self._kept_up: object = None
        self.closed = asyncio.Event()
        self._answer: Answer | None = None
        self.later_key = ""  # set for a request, which can be postponed
        self.postponed = False
        self.offers_mode = self.wants_mode = False  # a request can be left, to change the mode
        self.dock: Dock | None = None
        self.keep_clear = 0  # columns at the right, which it leaves in view if it can

    def body(self) -> ComposeResult:
        yield from ()

    @property
    def listening(self) -> bool:
        return self._listening_since < math.inf

    def show_heading(self, heading: str) -> None:
        self._heading = heading
        self.frame.border_title = Content(visible(" · ".join(filter(None, (self.place(), heading)))))

    def show_hints(self, hints: Sequence[Hint]) -> None:
        self._hints = tuple(hints)
        if self.listening:
            adds_later = self.later_key and all(what != "later" for _, what in hints)
            more = [(self.MODE_KEY, "mode")] * self._takes_mode + [(self.later_key, "later")] * bool(adds_later)
            self._hint_row.show([*hints, *more])

    @property
    def _takes_mode(self) -> bool:
        return self.offers_mode and not hasattr(self.focused, "value")

    def ready(self) -> None:
        """Called once it takes keys. Move the focus no earlier."""
        if self.focused is None:
            self.focus_next()

    async def ask(self, app: App[Any]) -> Answer | None:
        """Show it, and wait for the answer. Cancelling the wait closes it. Call this from a task or a worker."""
        self._interrupted = app.focused
        try:
            app.push_screen(self)
            await self.closed.wait()
        finally:
            self.dismiss(None)
        return self._answer

    def dismiss(self, result: Answer | None = None) -> AwaitComplete:
        """Unlike a plain screen's, this is safe to call twice, or from under another screen."""
        if not self._answered:
            self._answered, self._answer = True, result
        if self.is_attached and self.is_active and self.app.screen is self:
            super().dismiss(self._answer)
        return AwaitComplete()

    def postpone(self) -> bool:
        """Close a request unanswered, for its asker to show again later. False for any other dialog."""
        if not self.later_key or self._answered:
            return False
        self.postponed = True
        self.dismiss(None)
        return True

    def action_decline(self) -> None:
        self.dismiss(None)

    def action_mode(self) -> None:
        self.wants_mode = True
        self.dismiss(None)

    def compose(self) -> ComposeResult:
        with self.frame:
            yield from self.body()
            yield self._hint_row

    def render(self) -> RenderableType:
        behind = super().render()
        return _Dimmed(behind) if isinstance(behind, BackgroundScreen) and not self.dock else behind

    def on_resize(self) -> None:
        self.make_way()

    def make_way(self) -> None:
        if self.dock:
            room, styles = self.dock.room, self.frame.styles
            styles.width, styles.max_height = room.width, room.height
            styles.margin = (0, 0, max(self.size.height - room.bottom, 0), room.x)
            self.dock.reserve(self.frame.outer_size.height)
            return
        fits = self.size.width - self.keep_clear >= WIDTH
        self.frame.styles.margin = (0, self.keep_clear if fits else 0, 0, 0)

    def _keep_up(self) -> None:
        """Other requests arrive, and the panel under it moves."""
        if (self.place(), self.dock and self.dock.room, self.frame.outer_size) != self._kept_up:
            self._kept_up = self.place(), self.dock and self.dock.room, self.frame.outer_size
            self.show_heading(self._heading)
            self.make_way()

    def on_mount(self) -> None:
        if self.later_key:
            self.set_class(bool(self.dock), "-docked")
            self._keep_up()
            self.call_after_refresh(self._keep_up)
            self.set_interval(_KEEP_UP_SECONDS, self._keep_up)
        if self.listening:
            self.ready()
        else:
            self.call_after_refresh(self._settle)
        self.app.post_message(ScreenOpened())

    def on_screen_resume(self) -> None:
        if self._answered:
            self.dismiss()

    def on_unmount(self) -> None:
        self._answered = True
        if self.dock:
            self.dock.reserve(0)
        self.closed.set()

    def _settle(self) -> None:
        last_key = self._last_key = time.monotonic()
        self.set_timer(SETTLE_SECONDS, lambda: self._listen_if_quiet_since(last_key))

    def _listen_if_quiet_since(self, last_key: float) -> None:
        if last_key == self._last_key and not self.listening:
            self._listening_since = time.monotonic()
            self.ready()
            self.show_hints(self._hints)

    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, events.Key | events.Paste) or event.time >= self._listening_since:
            await super().on_event(event)
            return
        if self._interrupted:
            copy = event.copy() if isinstance(event, events.Key) else events.Paste(event.text)
            self._interrupted.post_message(copy.stop())
        if not self.listening:
            self._settle()

    def takes_mouse(self) -> bool:
        return self.listening

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """Priority bindings run before the screen sees their key."""
        return self.listening and (action != "mode" or self._takes_mode)
