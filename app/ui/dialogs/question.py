"""The agent's question: pick a choice, or answer in words."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Input, OptionList, Static

from agent.protocol.client import Question
from app.ui.dialogs.base import Dialog
from app.ui.dialogs.controls import Choices, Field
from common.text import visible


class QuestionDialog(Dialog[str]):
    BINDINGS: ClassVar[list[BindingType]] = [
        ("up", "move(-1)"),
        ("down", "move(1)"),
        ("pageup", "page(-1)"),
        ("pagedown", "page(1)"),
    ]
    DEFAULT_CSS = """
    QuestionDialog VerticalScroll { height: auto; max-height: 30vh; margin-bottom: 1; text-style: bold; }
    QuestionDialog Choices { max-height: 30vh; margin-bottom: 1; }
    """

    def __init__(self, question: Question) -> None:
        hints = [("down", "choose")] if question.choices else []
        super().__init__(f"{question.asker or 'The agent'} asks", [*hints, ("enter", "answer"), ("escape", "decline")])
        self._question = question
        labels = enumerate(map(visible, question.choices), 1)
        self._choices = Choices(*(Content.assemble((f"{number} ", "dim"), label) for number, label in labels))
        self._choices.display = bool(question.choices)
        self._words = Field(placeholder="A number, or your own words" if question.choices else "Answer")

    def body(self) -> ComposeResult:
        yield VerticalScroll(Static(visible(self._question.text), markup=False), can_focus=False)
        yield self._choices
        yield self._words

    def ready(self) -> None:
        self.set_focus(self._words)
        self._choices.move(0)

    def action_move(self, step: int) -> None:
        self._words.value = ""
        self._choices.move(step)

    def action_page(self, direction: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=5 * direction, animate=False)

    def _meant(self, words: str) -> int | None:
        """The choice that these words stand for: one that they spell, before one that they number."""
        choices = self._question.choices
        if not words:
            return (self._choices.highlighted or 0) if choices else None
        numbers = [str(number + 1) for number in range(len(choices))]
        return next((names.index(words) for names in (choices, numbers) if words in names), None)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._choices.highlighted = self._meant(event.value.strip())

    def on_input_submitted(self, event: Input.Submitted) -> None:
        words = event.value.strip()
        if (choice := self._meant(words)) is not None:
            self.dismiss(self._question.choices[choice])
        elif words:
            self.dismiss(words)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._question.choices[event.option_index])
