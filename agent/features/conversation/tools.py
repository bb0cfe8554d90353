"""Tools that turn to the user."""

from pydantic import Field

from agent.core.context import Context
from agent.core.feature import Feature
from agent.core.tools import Arguments, tool
from agent.protocol.client import Client, NobodyToAsk, Question
from agent.protocol.events import Suggestion
from common.errors import WtermError
from common.text import encodable


class AskUser(Arguments):
    question: str = Field(min_length=1, max_length=4_000)
    choices: list[str] = Field([], max_length=9, description="Best first. The user may also write their own answer")


class Suggest(Arguments):
    prompt: str = Field(min_length=1, max_length=2_000, description="Worded as the user would type it")
    fresh_conversation: bool = Field(False, description="For unrelated work; the prompt must then stand alone")


class UserQuestions(Feature):
    def __init__(self, context: Context, client: Client) -> None:
        self._context = context
        self._client = client

    @tool(kind="think", title=lambda it: it.question)
    async def ask_user(self, arguments: AskUser) -> str:
        """Ask the user one question, and wait. Only for a decision that is theirs, never for approval."""
        try:
            answer = await self._client.ask(
                Question(encodable(arguments.question), tuple(map(encodable, arguments.choices)))
            )
        except NobodyToAsk as error:
            raise WtermError(f"{error} Choose the most cautious way, and say what you assumed.") from None
        return "The user declined to answer." if answer is None else f"The user answers: {answer}"

    @tool(
        kind="think",
        title=lambda it: "Suggest a next step",
        unavailable=lambda self: "only the main agent speaks to the user" if self._context.parent else None,
    )
    async def suggest(self, arguments: Suggest) -> str:
        """Offer a next prompt that the user can take with one key. Use it once the work is done, if one is obvious."""
        self._context.emit(Suggestion(encodable(arguments.prompt), arguments.fresh_conversation))
        return f"Offered to the user: {arguments.prompt}"

    tools = (ask_user, suggest)
