"""Asks whether the agent may do something, and shows all of it."""

import math
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Input, Static

from agent.protocol.client import Approval, Verdict
from app.ui.common.format import from_home, unmistakable
from app.ui.conversation.editor import Editor
from app.ui.dialogs.base import Dialog
from app.ui.dialogs.controls import Field
from app.ui.dialogs.hints import Hint
from app.ui.panel.completion import PromptCompleter
from app.ui.panel.prompt import PromptBox
from common.text import visible

_OTHER_ROWS = 5  # the frame, a gap and a comment
_HINT_COLUMNS, _LONGEST_HINT = 110, 16  # of all its hints, and of one


class _CommandBox(PromptBox):
    DEFAULT_CSS = "_CommandBox { padding: 0; display: none; }"

    @property
    def value(self) -> str:
        """As a text field has, whose half-typed answer the window does not drop."""
        return self.text

    def on_key(self, event: events.Key) -> None:
        if self.press(event.key, event.character):
            event.stop()

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        self.paste(event.text)


class ApprovalDialog(Dialog[Verdict]):
    """What does not fit must be paged through before it can be accepted. Esc answers None."""

    BINDINGS: ClassVar[list[BindingType]] = [
        ("y,Y", "accept('yes')"),
        ("a,A", "accept('always')"),
        ("n,N", "reject"),
        ("x,X", "never"),
        ("enter", "run_edited"),
        # The keys that follow these at once are then the text's.
        Binding("c,C", "comment", priority=True),
        Binding("e,E", "edit", priority=True),
        Binding(Dialog.MODE_KEY, "mode", priority=True),
    ]
    DEFAULT_CSS = """
    ApprovalDialog > #frame { border: round $warning; }
    ApprovalDialog VerticalScroll { height: auto; }
    ApprovalDialog #subject { padding-left: 1; border-left: outer $warning; text-style: bold; }
    ApprovalDialog #facts { margin-top: 1; }
    ApprovalDialog Input { margin-top: 1; display: none; }
    """

    def __init__(self, approval: Approval) -> None:
        super().__init__(f"{approval.asker} asks: {approval.title}" if approval.asker else approval.title)
        self._approval = approval
        subject = unmistakable(approval.subject)
        self._subject = Static(f"{subject[:-1]} ⏎" if subject.endswith("\n") else subject, id="subject", markup=False)
        self._is_editable = approval.is_editable and subject == approval.subject
        self._page = VerticalScroll()
        self._command = _CommandBox(Editor(), PromptCompleter(dict))
        self._comment = Field(placeholder="What should it do instead?")

    def body(self) -> ComposeResult:
        approval = self._approval
        facts = {
            "Directory": approval.cwd and from_home(approval.cwd),
            "Why it asks": approval.reason,
            "Model says": approval.rationale,
            "Cites": ", ".join(approval.citations),
            "Always": approval.always,
        }
        lines = [Content.assemble((f"{label}: ", "dim"), visible(value)) for label, value in facts.items() if value]
        yield self._command
        with self._page:
            yield self._subject
            if lines:
                yield Static(Content("\n").join(lines), id="facts")
        yield self._comment

    def make_way(self) -> None:
        super().make_way()
        columns, rows = self.dock.room.size if self.dock else self.size
        # The frame must never cut the page off, or its end would count as read.
        rows -= _OTHER_ROWS + math.ceil(_HINT_COLUMNS / max(columns - _LONGEST_HINT, 1)) + self._command.size.height
        self._page.styles.max_height = max(rows, 2)
        self.call_after_refresh(self._update_hints)

    def ready(self) -> None:
        self._page.focus()
        self.watch(self._page, "scroll_y", self._update_hints)

    @property
    def _unread(self) -> bool:
        subject_end = self._subject.virtual_region.bottom
        return self._page.scroll_y + self._page.size.height < subject_end

    def _update_hints(self) -> None:
        if self._comment.display or self._command.display:
            self.show_hints(
                [("enter", "run this" if self._command.display else "reject with this"), ("escape", "back")]
            )
            return
        hints: list[Hint] = [("y", "read on") if self._unread else ("y", "allow")]
        hints += [("a", "always allow")] * bool(self._approval.always and not self._unread)
        hints += [("n", "reject"), *[("x", "never")] * self._approval.offers_never]
        hints += [*[("e", "edit")] * (self._is_editable and not self._unread), ("c", "say why not"), ("escape", "stop")]
        self.show_hints(hints + [("down", "more")] * bool(self._page.max_scroll_y))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        is_typing = self._comment.display or self._command.display
        return (not is_typing or action in ("decline", "run_edited")) and super().check_action(action, parameters)

    def action_accept(self, answer: str) -> None:
        if self._unread:
            self._page.scroll_page_down(animate=False)
        elif answer == "yes":
            self.dismiss(Verdict("yes"))
        elif self._approval.always:
            self.dismiss(Verdict("always"))

    def action_reject(self) -> None:
        self.dismiss(Verdict("no"))

    def action_never(self) -> None:
        if self._approval.offers_never:
            self.dismiss(Verdict("never"))

    def action_comment(self) -> None:
        self._comment.display = True
        self.set_focus(self._comment)
        self._update_hints()

    def action_edit(self) -> None:
        if self._is_editable and not self._unread:
            self._command.display, self._subject.display, self._page.can_focus = True, False, False
            self._command.replace(self._approval.subject)
            self.set_focus(self._command)
            self._update_hints()

    def action_run_edited(self) -> None:
        if self._command.display and (command := self._command.editor.with_pastes):
            self.dismiss(Verdict("yes", edited=command * (command != self._approval.subject.strip())))

    def action_decline(self) -> None:
        if self._comment.display or self._command.display:
            self._comment.display = self._command.display = False
            self._subject.display = self._page.can_focus = True
            self.set_focus(self._page)
            self._update_hints()
        else:
            self.dismiss(None)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(Verdict("no", event.value.strip()))
