"""Choose one of a list, which narrows as the user types."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.widgets import Input, OptionList, Static

from app.ui.dialogs.base import Dialog
from app.ui.dialogs.hints import Hint
from index.common.text import visible

Value = TypeVar("Value")

MOST_SHOWN = 200
_OTHER_ROWS = 9  # the frame, the field, two rows of hints and the gaps


@dataclass(frozen=True)
class Choice(Generic[Value]):
    value: Value
    label: str
    detail: str = ""


class Choices(OptionList, can_focus=False):
    """A list that is steered from the text field beside it."""

    DEFAULT_CSS = """
    Choices, Choices:ansi { height: auto; border: none; padding: 0; background: transparent; }
    Choices > .option-list--option-highlighted, Choices:ansi > .option-list--option-highlighted {
        color: $block-cursor-foreground; background: $block-cursor-background;
    }
    """

    def move(self, step: int) -> None:
        if self.option_count:
            self.highlighted = max(0, min((self.highlighted or 0) + step, self.option_count - 1))


class Pick(Dialog[Value]):
    BINDINGS: ClassVar[list[BindingType]] = [
        ("up,ctrl+p", "move(-1)"),
        ("down,ctrl+n", "move(1)"),
        ("pageup", "move(-10)"),
        ("pagedown", "move(10)"),
    ]
    DEFAULT_CSS = """
    Pick { align: center top; }  /* so that the field stays put as the list narrows */
    Pick > #frame { offset-y: 1; max-height: 95%; }
    Pick Choices { margin-top: 1; text-wrap: nowrap; text-overflow: ellipsis; }
    Pick #nothing { text-style: dim; }
    """

    def __init__(
        self, heading: str, choices: Sequence[Choice[Value]] = (), hints: Sequence[Hint] = (), start: int = 0
    ) -> None:
        super().__init__(heading, [("enter", "choose"), *hints, ("escape", "close")], unasked=False)
        self.choices = choices
        self.field = Input(placeholder="Type to search", compact=True)
        self._start = start
        self._shown: Sequence[Choice[Value]] = ()
        self._shown_for: str | None = None
        self._list = Choices()
        self._nothing = Static(id="nothing", markup=False)

    async def find(self, query: str) -> Sequence[Choice[Value]]:
        """Those that hold every word: first in their label, then anywhere."""
        words = query.casefold().split()
        found = [one for one in self.choices if all(word in f"{one.label} {one.detail}".casefold() for word in words)]
        return sorted(found, key=lambda one: not all(word in one.label.casefold() for word in words))

    @property
    def current(self) -> Value | None:
        return None if self._list.highlighted is None else self._shown[self._list.highlighted].value

    def body(self) -> ComposeResult:
        yield self.field
        yield self._list
        yield self._nothing

    def on_resize(self) -> None:
        # In rows: the frame's automatic height does not heed a share of the screen.
        self._list.styles.max_height = max(min(self.size.height - _OTHER_ROWS, self.size.height * 2 // 3), 1)

    def ready(self) -> None:
        self.set_focus(self.field)
        self.call_next(self._fill)

    async def _fill(self) -> None:
        await self.reload()
        self._list.move(self._start)

    async def reload(self) -> None:
        query = self.field.value
        shown = (await self.find(query))[:MOST_SHOWN]
        self._shown, self._shown_for = shown, query
        labels = [Content(visible(one.label[:200]).replace("\n", " ")) for one in shown]
        detailed = [label.cell_length for label, one in zip(labels, shown, strict=True) if one.detail]
        column = min(max(detailed, default=0), 50)
        self._list.set_options(
            Content.assemble(label.truncate(column, ellipsis=True, pad=True), (f"  {visible(one.detail)}", "dim"))
            if one.detail
            else label
            for label, one in zip(labels, shown, strict=True)
        )
        self._list.move(0)
        self._nothing.update("Nothing matches." if query else "There is nothing here yet.")
        self._nothing.display = not shown

    async def on_input_changed(self) -> None:
        if self._shown_for != self.field.value:
            await self.reload()

    async def on_input_submitted(self) -> None:
        await self.on_input_changed()
        if self.current is not None:
            self.dismiss(self.current)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._shown[event.option_index].value)

    def action_move(self, step: int) -> None:
        self._list.move(step)
