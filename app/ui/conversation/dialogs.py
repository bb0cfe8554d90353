"""What a conversation asks the user, and shows them, outside its transcript."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from agent.protocol.client import Approval, Question, Verdict
from agent.protocol.conversations import Summary
from agent.protocol.review import Review, ReviewVerdict
from app.settings import Settings
from app.ui.common.choice import Choice, Value
from app.ui.conversation.archive import Archive
from app.ui.conversation.transcript import Transcript
from app.ui.services import ModelChoice, Models


class Postponed(Exception):
    """The user left a request unanswered, to come back to it."""


class ModeWanted(Exception):
    """The user left a request, to change the mode first."""


class Dialogs(Protocol):
    """None means that the user closed the dialog. The agent's three requests may raise Postponed or ModeWanted."""

    async def approve(self, approval: Approval) -> Verdict | None: ...

    async def ask(self, question: Question) -> str | None: ...

    async def prepare_review(self, review: Review) -> Callable[[], Awaitable[ReviewVerdict | None]]:
        """Compare the files once, and return what shows them."""

    async def pick(self, heading: str, choices: Sequence[Choice[Value]], start: int = 0) -> Value | None: ...

    async def may_end(self, question: str, running: Sequence[str]) -> bool:
        """Asks only if something is running."""

    async def pick_conversation(self, archive: Archive) -> Summary | None: ...

    async def pick_model(
        self, models: Models, environment: Mapping[str, str], settings: Settings
    ) -> ModelChoice | None: ...

    async def show_help(self, commands: Mapping[str, str]) -> None: ...

    async def show_child(self, name: str, transcript: Transcript, request_waits: Callable[[], bool]) -> None: ...

    async def show_view(self, view: str, arguments: Mapping[str, Any]) -> None: ...

    async def edit_file(self, path: Path, line: int | None) -> None: ...

    def copy(self, text: str) -> None: ...
