"""Code review: git's changes, the agent's comments and the user's, and the way to send them back."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace
from textual.binding import BindingType
from textual.widgets import Input

from agent.changes.files import ProjectFiles
from agent.features.review.changes import changes_to_review
from agent.features.review.comments import changing_comments, load_comments
from agent.protocol.diffs import shown_path
from agent.protocol.review import Comment, quote_of
from app.ui.common.format import count
from app.ui.common.workers import reporting_errors
from app.ui.desk import Desk
from app.ui.dialogs.hints import Hint
from app.ui.review.dialog import sheets_of
from app.ui.review.diff_view import in_order
from app.ui.review.layout import Row
from app.ui.review.screen import DiffScreen
from app.ui.review.sheet import Note, Sheet
from common.errors import WtermError
from common.text import encodable

_POLL_SECONDS = 0.5  # the agent may go on pinning comments while the view is open


async def open_view(desk: Desk, base: str = "", root: str = "", unasked: bool = False) -> None:
    project = Path(root or desk.root)
    review = await asyncio.to_thread(changes_to_review, ProjectFiles(project), base)
    if not review.changes.files:
        raise WtermError(f"{review.changes.title}: there are none.")
    sheets = await asyncio.to_thread(sheets_of, review)
    batch = await CodeReview(desk, project, base, review.changes.title, sheets, unasked).ask(desk.app)
    if batch:
        panel = await desk.panel()
        panel.submit(_request(batch, base))
        panel.focus_prompt()
        sent = {comment.id for comment in batch}
        with changing_comments(project) as comments:
            comments[:] = [comment for comment in comments if comment.id not in sent]


def _request(batch: Sequence[Comment], base: str) -> str:
    places = (f"{one.path}:{one.line}" if one.line else one.path for one in batch)
    lines = (
        f"- {place}{' (yours)' * (one.author == 'agent')}: {one.text}" for place, one in zip(places, batch, strict=True)
    )
    subject = f" on {base}" if ".." in base else ""
    return "\n".join([f"Fix these review comments{subject}, or say why one should stay as it is:", *lines])


class CodeReview(DiffScreen[list[Comment]]):
    BINDINGS: ClassVar[list[BindingType]] = in_order(
        ("y,Y", "send"),
        ("n,N,q", "dismiss"),
        ("enter", "comment"),
        ("d", "drop"),
        ("full_stop", "next_comment(1)"),
        ("comma", "next_comment(-1)"),
    )

    def __init__(self, desk: Desk, root: Path, base: str, title: str, sheets: list[Sheet], unasked: bool) -> None:
        super().__init__(title, sheets, ticks=False, unasked=unasked)
        self._desk, self._root, self._base = desk, root, base
        self._stored = load_comments(root)
        self._shown: dict[str, Comment] = {}  # at the lines where they are now
        self._draft: Comment | None = None
        self._pin_comments()

    def hints(self) -> Sequence[Hint]:
        if self.commenting:
            return [("enter", "pin"), ("escape", "back")]
        hints = [("y", f"send {count(len(self._shown), 'comment')} to the agent")] * bool(self._shown)
        hints += [("c", "reword"), ("d", "drop")] if self._under_cursor else [("c", "comment")]
        hints += [(".", "next comment")] * bool(self._shown) + [("e", "edit")] * (".." not in self._base)
        return [*hints, *self.moving_hints(), ("escape", "close")]

    def on_mount(self) -> None:
        self.set_interval(_POLL_SECONDS, self._reload_comments)

    @property
    def _under_cursor(self) -> Comment | None:
        row = self.diff.current
        return self._shown.get(row.note.key) if row and row.note else None

    def _name_of(self, sheet: Sheet) -> str:
        return encodable(shown_path(sheet.change.path, self._root))

    def _pin_comments(self) -> None:
        self._shown = {}
        for sheet in self.sheets:
            sheet.notes = [note for note in sheet.notes if not note.key]
            name = self._name_of(sheet)
            for comment in sorted((one for one in self._stored if one.path == name), key=lambda one: one.line):
                line = comment.place_in(sheet.new)
                author = comment.author if line is not None else f"{comment.author}, before this line changed"
                self._shown[comment.id] = replace(comment, line=line or min(comment.line, len(sheet.new)))
                sheet.notes.append(Note(self._shown[comment.id].line, author, comment.text, comment.id))

    def _reload_comments(self) -> None:
        with suppress(WtermError, OSError):
            if (stored := load_comments(self._root)) != self._stored:
                self._stored = stored
                self._show_again()

    def _show_again(self) -> None:
        self._pin_comments()
        self.diff.arrange_rows()
        self.show_summary()

    def action_comment(self) -> None:
        if row := self.diff.current:
            draft = self._draft = self._under_cursor or self._comment_at(row)
            place = f"{row.sheet.name}:{draft.line}" if draft.line else row.sheet.name
            self.open_comment(f"Comment on {place}", " ".join(draft.text.split("\n")))

    def _comment_at(self, row: Row) -> Comment:
        """A removed line has no place in the new text, so its comment goes where it was, and says what it means."""
        sheet, line, text = row.sheet, 0 if row.new is None else row.new + 1, ""
        if row.new is None and row.old is not None and row.run:
            line, text = min(row.run.new.start + 1, len(sheet.new)), f"(removed line {row.old + 1}) "
        return Comment(self._name_of(sheet), line, quote_of(sheet.new[line - 1]) if line else "", "you", text)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.close_comment()
        if self._draft and (text := encodable(event.value.strip())) and text != self._draft.text.strip():
            self._replace(self._draft, [replace(self._draft, text=text, author="you")])

    def action_drop(self) -> None:
        if comment := self._under_cursor:
            self._replace(comment, [])

    def _replace(self, comment: Comment, others: list[Comment]) -> None:
        with reporting_errors(self), changing_comments(self._root) as comments:
            comments[:] = [one for one in comments if one.id != comment.id] + others
        self._reload_comments()

    def action_next_comment(self, step: int) -> None:
        rows = self.diff.rows
        self.diff.seek(step, lambda at: bool((note := rows[at].note) and note.key and not rows[at].part), above=4)

    def action_send(self) -> None:
        if self._shown:
            self.dismiss(list(self._shown.values()))

    async def edit(self, sheet: Sheet, line: int) -> None:
        if ".." not in self._base:  # a branch that is not checked out has no files to edit
            await self._desk.edit_file(Path(sheet.change.path), line)
            review = await asyncio.to_thread(changes_to_review, ProjectFiles(self._root), self._base)
            self.sheets[:] = await asyncio.to_thread(sheets_of, review)
            self._show_again()
