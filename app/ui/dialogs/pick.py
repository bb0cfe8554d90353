"""Choose one of a list, which narrows as the user types."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.widgets import OptionList, Static

from app.ui.common.choice import Choice, Value
from app.ui.common.format import single_line
from app.ui.dialogs.base import WIDTH, Dialog
from app.ui.dialogs.controls import Choices, Field
from app.ui.dialogs.hints import Hint
from common.text import visible

MAX_SHOWN = 200
_OTHER_ROWS = 9  # the frame, the field, two rows of hints and the gaps
_OTHER_COLUMNS = 7  # the frame, the scroll bar and the gap before a detail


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
        self.field = Field(placeholder="Type to search")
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
        height = self.app.size.height
        self._list.styles.max_height = max(min(height - _OTHER_ROWS, height * 2 // 3), 1)

    def ready(self) -> None:
        self.set_focus(self.field)
        self.on_resize()  # before the first paint, which is then the only one
        self.call_next(self._fill)

    async def _fill(self) -> None:
        await self.reload()
        self._list.move(self._start)

    async def reload(self) -> None:
        query = self.field.value
        shown = (await self.find(query))[:MAX_SHOWN]
        self._shown, self._shown_for = shown, query
        self._list.set_options(_rows(shown, min(self.app.size.width, WIDTH) - _OTHER_COLUMNS))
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


def _rows(choices: Sequence[Choice[Value]], width: int) -> list[Content]:
    """Details are aligned in a column. Where both do not fit, labels keep two thirds of the width."""
    pairs = [(Content(visible(one.label[:200]).replace("\n", " ")), single_line(one.detail)) for one in choices]
    longest_label = max((label.cell_length for label, detail in pairs if detail), default=0)
    longest_detail = max((len(detail) for _, detail in pairs), default=0)
    column = min(longest_label, max(width - longest_detail, width * 2 // 3))
    return [
        Content.assemble(label.truncate(column, ellipsis=True, pad=True), (f"  {detail}", "dim")) if detail else label
        for label, detail in pairs
    ]
