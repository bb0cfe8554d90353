"""A conversation's model: asks until a whole response has come."""

import asyncio
import itertools
import random
from collections.abc import Callable, Sequence
from typing import Any

from agent.context import MAX_OUTPUT_CHARACTERS, Context
from agent.events import Event, Retrying
from agent.model.faults import PassingFault, Stalled
from agent.model.profile import Profile, look_up
from agent.model.response import Response
from index.common.errors import WtermError

Message = dict[str, Any]

LONGEST_BACK_OFF = 30
LONGEST_RETRY_AFTER = 300


class Model:
    """A service of the context. It follows `context.settings`, so the model can change between two steps."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._profiles: dict[object, Profile] = {}
        self.response: Response | None = None  # the last one, whole or not

    async def profile(self) -> Profile:
        settings = self._context.settings
        if (key := (settings.model, settings.api_base)) not in self._profiles:
            self._profiles[key] = await asyncio.to_thread(look_up, settings)
        profile = self._profiles[key]
        self._context.sees_images = profile.sees_images
        self._context.output_limit = min(MAX_OUTPUT_CHARACTERS, profile.context_size)  # about a third of the window
        return profile

    def forget(self) -> None:
        """Look the model and its key up again."""
        self._profiles.clear()

    async def respond(
        self, messages: Sequence[Message], tools: Sequence[Message] = (), emit: Callable[[Event], None] | None = None
    ) -> Response:
        """With no `emit`, only the waits are shown."""
        profile, settings = await self.profile(), self._context.settings
        if profile.strict_by_default:
            tools = [tool | {"function": tool["function"] | {"strict": False}} for tool in tools]
        request = profile.request | {"messages": list(messages)} | ({"tools": list(tools)} if tools else {})
        patience = settings.stall_seconds
        for attempt in itertools.count(1):
            self.response = Response(settings.model, emit or (lambda event: None))
            try:
                await self.response.read(request, patience * (5 if profile.slow_to_start else 1), patience)
                break
            except PassingFault as fault:
                self.response = None
                if isinstance(fault, Stalled):
                    patience *= 2  # some models think in silence
                seconds = _wait_after(fault, attempt)
                self._context.emit(Retrying(str(fault), attempt, seconds))
                await asyncio.sleep(seconds)
        assert self.response
        return self.response

    async def complete(self, instructions: str, text: str) -> Response:
        return await self.respond([{"role": "system", "content": instructions}, {"role": "user", "content": text}])


def _wait_after(fault: PassingFault, attempt: int) -> float:
    if attempt >= fault.attempts:
        raise WtermError(f"{fault}. Gave up after {attempt} attempts.")
    if fault.retry_after is None:
        return round(min(LONGEST_BACK_OFF, 0.5 * 2.0 ** (attempt - 1)) * random.uniform(1, 1.25), 1)
    if fault.retry_after > LONGEST_RETRY_AFTER:
        raise WtermError(f"{fault}. The provider asks for a wait of {fault.retry_after / 60:.0f} minutes.")
    return fault.retry_after
