"""Find code by its shape, and rewrite it after a review."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Input, Label, Static

from agent.protocol.changes import ChangeSet
from agent.protocol.prompts import Attachment
from agent.protocol.review import Review
from app.ui.common.format import single_line
from app.ui.common.workers import EditFile
from app.ui.dialogs.base import Dialog
from app.ui.dialogs.controls import Field
from app.ui.review.dialog import review_changes
from app.ui.search.results import Results
from app.ui.structural.command import find, stage
from common.errors import WtermError
from common.text import counted, visible
from index.messages import Hit
from index.structural.protocol import StructuralHit

_HINTS = [("ctrl+o", "edit"), ("ctrl+t", "attach"), ("escape", "close")]
_GUIDE = "$X stands for one node, $_ for any, and $$$XS for a run of them. Layout, comments and strings are ignored."


class StructuralView(Dialog[Attachment]):
    """Its answer is the matches to attach."""

    BINDINGS: ClassVar[list[BindingType]] = [
        ("up,ctrl+p", "move(-1)"),
        ("down,ctrl+n", "move(1)"),
        ("pageup", "move(-10)"),
        ("pagedown", "move(10)"),
        # With priority, so that what is typed straight after goes to the new field.
        Binding("tab", "field(1)", priority=True),
        Binding("shift+tab", "field(-1)", priority=True),
        ("ctrl+o", "open"),
        Binding("ctrl+r", "rewrite", priority=True),
        Binding("ctrl+t", "attach", priority=True),
    ]
    DEFAULT_CSS = """
    StructuralView .field { height: 1; }
    StructuralView .field Label { width: 9; text-style: dim; }
    StructuralView .field:focus-within Label { text-style: bold; }
    StructuralView .field Input { width: 1fr; }
    StructuralView #status { margin-top: 1; text-style: dim; }
    StructuralView #status.-failed { text-style: none; color: ansi_red; }
    StructuralView #captures { height: 1; text-wrap: nowrap; text-overflow: ellipsis; }
    """

    def __init__(
        self, root: Path, pattern: str, language: str, edit_file: EditFile, commit: Callable[[Path, ChangeSet], str]
    ) -> None:
        super().__init__("Structural search", unasked=False, full=True)
        self._root, self._edit_file, self._commit = root, edit_file, commit
        self._pattern = Field(pattern, placeholder="such as $X.close($$$ARGS)", select_on_focus=False)
        self._replacement = Field(placeholder="what each match becomes", select_on_focus=False)
        self._language = Field(language, placeholder="any")
        self._status = Static(_GUIDE, id="status", markup=False)
        self._results, self._captures = Results(root), Static(id="captures")
        self._found: list[StructuralHit] = []

    def body(self) -> ComposeResult:
        for name, field in (("Pattern", self._pattern), ("Rewrite", self._replacement), ("Language", self._language)):
            yield Horizontal(Label(name), field, classes="field")
        yield self._status
        yield self._captures
        yield self._results

    def ready(self) -> None:
        self.set_focus(self._pattern)
        self._start(self._search)

    def on_descendant_focus(self) -> None:
        enter = "review it" if self.focused is self._replacement else "search"
        self.show_hints([("enter", enter), ("tab", "next field"), *_HINTS])

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._start(self._rewrite if event.input is self._replacement else self._search)

    def _start(self, work: Callable[[], Awaitable[None]]) -> None:
        """The new work ends the old, and its process."""

        async def reporting() -> None:
            try:
                await work()
            except (WtermError, OSError) as error:
                self._say(str(error), failed=True)

        if self._pattern.value.strip():
            self.run_worker(reporting(), exclusive=True)

    def _say(self, text: str, failed: bool = False) -> None:
        self._status.update(visible(text))
        self._status.set_class(failed, "-failed")

    def _show(self, found: list[StructuralHit]) -> None:
        self._found = found
        self._captures.update()
        self._results.show([Hit(one.path, one.start_line, one.end_line, 0, "", symbol=one.text) for one in found])

    async def _search(self) -> None:
        self._show([])
        self._say("Searching…")
        found, summary = await find(self._root, self._pattern.value, self._language.value.strip())
        self._show(found)
        self._say(summary)

    async def _rewrite(self) -> None:
        self._say("Staging…")
        language = self._language.value.strip()
        changes, left_out = await stage(self._root, self._pattern.value, language, self._replacement.value)
        verdict = await review_changes(self.app, Review(str(self._root), changes, takes_comment=False), self._edit_file)
        if not verdict.accepted or not verdict.accepted.files:
            self._say("Nothing was written.")
            return
        way_back = await asyncio.to_thread(self._commit, self._root, verdict.accepted)
        self._show([])
        self._say(f"Wrote {counted(len(verdict.accepted.files), 'file')}. {way_back} {left_out}".strip())

    def on_option_list_option_highlighted(self) -> None:
        if found := self._current():
            self._results.stress([line.strip() for line in found.text[:1000].splitlines() if line.strip()])
            named = (
                Content.assemble((f"${name} ", "bold"), single_line(text)) for name, text in found.captures.items()
            )
            self._captures.update(Content("   ").join(named))

    def _current(self) -> StructuralHit | None:
        at = self._results.list.highlighted
        return self._found[at] if at is not None and at < len(self._found) else None

    def action_move(self, step: int) -> None:
        self._results.list.move(step)

    def action_field(self, step: int) -> None:
        fields = [self._pattern, self._replacement, self._language]
        at = next((at for at, field in enumerate(fields) if field is self.focused), 0)
        self.set_focus(fields[(at + step) % len(fields)])

    def action_rewrite(self) -> None:
        if self.focused is self._replacement or self._replacement.value:
            self._start(self._rewrite)
        else:
            self.set_focus(self._replacement)

    def action_open(self) -> None:
        if found := self._current():
            self._start(lambda: self._edit_file(self._root / found.path, found.start_line))

    def action_attach(self) -> None:
        if self._found:
            text = "\n".join(f"{one.path}:{one.start_line}: {one.text[:300]}" for one in self._found[:200])
            self.dismiss(Attachment(f"matches of {self._pattern.value}", text))
