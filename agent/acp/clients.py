"""The user, as the agent reaches them through an ACP client."""

import secrets
from collections.abc import Mapping
from typing import Any, cast

import msgspec
from acp import schema
from msgspec.structs import replace

from agent.acp.content import text_block
from agent.acp.extensions import Remote, as_wterm_errors
from agent.acp.outbox import Outbox
from agent.core.context import call_place, current_call
from agent.protocol.client import Approval, Client, NobodyToAsk, Question, Verdict
from agent.protocol.review import Review, ReviewVerdict
from agent.protocol.terminals import Terminals
from common.text import encodable, visible

_YES = schema.PermissionOption(option_id="yes", name="Allow", kind="allow_once")
_NO = schema.PermissionOption(option_id="no", name="Reject", kind="reject_once")
_NEVER = schema.PermissionOption(option_id="never", name="Never in this project", kind="reject_always")
_LATER = schema.PermissionOption(option_id="later", name="Keep the draft", kind="reject_once")


class EditorClient:
    """For a client that knows only the standard protocol: everything becomes a request for permission."""

    def __init__(self, outbox: Outbox, terminals: Terminals, takes_forms: bool = False) -> None:
        self.terminals = terminals
        self._outbox = outbox
        self._takes_forms = takes_forms

    async def approve(self, approval: Approval) -> Verdict:
        always = schema.PermissionOption(
            option_id="always", name=f"Always allow {visible(approval.always)}", kind="allow_always"
        )
        details = (approval.subject, approval.cwd, approval.reason, approval.rationale, *approval.citations)
        choice, meta = await self._choose(
            f"{approval.title} {approval.subject}",
            approval.asker,
            [_text("\n\n".join(filter(None, details)))],
            [_YES, *[always] * bool(approval.always), _NO, *[_NEVER] * approval.offers_never],
            wterm=msgspec.to_builtins(replace(approval, place=call_place.get())) if self._outbox.extended else None,
        )
        answer: Any = choice or ("again" if meta.get("answer") == "again" else "no")
        return Verdict(answer, str(meta.get("comment", "")), str(meta.get("edited", "")))

    async def review(self, review: Review) -> ReviewVerdict:
        content: list[Any] = []
        for file in review.changes.files:
            before = None if file.before is None else file.before.decode(errors="replace")
            after = (file.after or b"").decode(errors="replace")
            content.append(schema.FileEditToolCallContent(path=encodable(file.path), old_text=before, new_text=after))
            notes = {
                f"{file.path} is deleted.": file.after is None,
                f"{file.moved_from} moves to {file.path}.": file.moved_from,
                f"Loose match in {file.path}: {file.loose_match}": file.loose_match,
            }
            content += [_text(note) for note, holds in notes.items() if holds]
        content += [_text(f"{found.kind}: {found.path}:{found.line}: {found.text}") for found in review.findings]
        content += map(_text, review.draft.lines() if review.draft else ())
        options = [_YES, _NO, *[_LATER] * bool(review.draft)]
        choice, _ = await self._choose(review.changes.title, review.asker, content, options)
        return ReviewVerdict(
            review.changes if choice == "yes" else None, action="discard" if choice == "no" else "later"
        )

    async def ask(self, question: Question) -> str | None:
        if self._takes_forms:
            return await self._ask_by_form(question)
        if not question.choices:
            raise NobodyToAsk("This editor cannot show a question. Ask in your reply.")
        choices = {str(number): choice for number, choice in enumerate(question.choices, 1)}
        options = [schema.PermissionOption(option_id=n, name=text, kind="allow_once") for n, text in choices.items()]
        skip = schema.PermissionOption(option_id="no", name="None of these", kind="reject_once")
        choice, _ = await self._choose(question.text, question.asker, [_text(question.text)], [*options, skip])
        return choices.get(choice)

    async def _ask_by_form(self, question: Question) -> str | None:
        field = schema.ElicitationStringPropertySchema(title="Answer", description=" / ".join(question.choices) or None)
        form = schema.ElicitationSchema(properties={"answer": field}, required=["answer"])
        mode = schema.ElicitationFormSessionMode(session_id=self._outbox.session_id, requested_schema=form)
        await self._outbox.flush()
        with as_wterm_errors():
            response = await self._outbox.client.create_elicitation(question.text, mode)
        return str((getattr(response, "content", None) or {}).get("answer", "")) or None

    async def _choose(
        self, title: str, asker: str, content: list[Any], options: list[schema.PermissionOption], **meta: Any
    ) -> tuple[str, Mapping[str, Any]]:
        """The id of the chosen option, if any, and what our own client adds to it."""
        call_id = "/".join(filter(None, (asker, current_call.get() or secrets.token_hex(4))))
        heading = visible(f"[{asker}] {title}" if asker else title)
        call = schema.ToolCallUpdate(tool_call_id=call_id, title=heading, content=content)
        await self._outbox.flush()
        with as_wterm_errors():
            given = {name: value for name, value in meta.items() if value}
            response = await self._outbox.client.request_permission(self._outbox.session_id, call, options, **given)
        choice = getattr(response.outcome, "option_id", "")
        offered = choice in [option.option_id for option in options]
        return choice if offered else "", (response.field_meta or {}).get("wterm", {})


class WtermClient(EditorClient):
    """For our own client, which reviews by hunk and takes answers in free text."""

    def __init__(self, outbox: Outbox, terminals: Terminals) -> None:
        super().__init__(outbox, terminals)
        self._user = cast(Client, Remote(Client, outbox.request, outbox.session_id))

    async def review(self, review: Review) -> ReviewVerdict:
        return await self._user.review(review)

    async def ask(self, question: Question) -> str | None:
        return await self._user.ask(question)


def _text(text: str) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=text_block(visible(text)))
