"""Asks whether the agent may do something, and shows all of it."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Input, Static

from agent.protocol.client import Approval, Verdict
from app.ui.common.format import from_home, unmistakable
from app.ui.dialogs.base import Dialog
from app.ui.dialogs.controls import Field
from app.ui.dialogs.hints import Hint
from common.text import visible


class ApprovalDialog(Dialog[Verdict]):
    """What does not fit must be paged through before it can be accepted. Esc answers None."""

    BINDINGS: ClassVar[list[BindingType]] = [
        ("y,Y", "accept('yes')"),
        ("a,A", "accept('always')"),
        ("n,N", "reject"),
        ("x,X", "never"),
        Binding("c,C", "comment", priority=True),  # the keys that follow at once are then the comment's
    ]
    DEFAULT_CSS = """
    ApprovalDialog > #frame { border: round $warning; }
    ApprovalDialog VerticalScroll { height: auto; }
    ApprovalDialog #subject { margin-top: 1; padding-left: 1; border-left: outer $warning; text-style: bold; }
    ApprovalDialog Horizontal { height: auto; }
    ApprovalDialog Horizontal:first-of-type { margin-top: 1; }
    ApprovalDialog .label { width: 13; text-style: dim; }
    ApprovalDialog .value { width: 1fr; }
    ApprovalDialog Input { margin-top: 1; display: none; }
    """

    def __init__(self, approval: Approval) -> None:
        super().__init__(f"{approval.asker} asks: {approval.title}" if approval.asker else approval.title)
        self._approval = approval
        subject = unmistakable(approval.subject)
        self._subject = Static(f"{subject[:-1]} ⏎" if subject.endswith("\n") else subject, id="subject", markup=False)
        self._page = VerticalScroll()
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
        with self._page:
            yield self._subject
            for label, value in facts.items():
                if value:
                    yield Horizontal(
                        Static(label, classes="label"), Static(visible(value), classes="value", markup=False)
                    )
        yield self._comment

    def on_resize(self) -> None:
        self._page.styles.max_height = max(self.size.height - 7, 2)
        self.call_after_refresh(self._update_hints)

    def ready(self) -> None:
        self._page.focus()
        self.watch(self._page, "scroll_y", self._update_hints)

    @property
    def _unread(self) -> bool:
        subject_end = self._subject.virtual_region.bottom
        return self._page.scroll_y + self._page.size.height < subject_end

    def _update_hints(self) -> None:
        hints: list[Hint] = [("y", "read on") if self._unread else ("y", "allow")]
        if self._approval.always and not self._unread:
            hints.append(("a", "always allow"))
        hints += [
            ("n", "reject"),
            *[("x", "never")] * self._approval.offers_never,
            ("c", "say why not"),
            ("escape", "stop"),
        ]
        if self._page.max_scroll_y:
            hints.append(("down", "more"))
        self.show_hints([("enter", "reject with this"), ("escape", "back")] if self._comment.display else hints)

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

    def action_decline(self) -> None:
        if self._comment.display:
            self._comment.display = False
            self.set_focus(self._page)
            self._update_hints()
        else:
            self.dismiss(None)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(Verdict("no", event.value.strip()))
