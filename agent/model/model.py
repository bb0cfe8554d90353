"""A conversation's model: asks until a whole response has come."""

import asyncio
import itertools
import random
from collections.abc import Sequence
from typing import Any

from agent.core.context import MAX_OUTPUT_CHARACTERS, Context
from agent.model.faults import KeyRefused, PassingFault, Stalled
from agent.model.profile import Profile, look_up
from agent.model.response import Response
from agent.protocol.events import Event, Retrying
from common.errors import WtermError

Message = dict[str, Any]

LONGEST_BACK_OFF = 30
LONGEST_RETRY_AFTER = 300


class Model:
    """A service of the context. It follows `context.settings`, so the model can change between two steps."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._profiles: dict[object, Profile] = {}

    async def profile(self) -> Profile:
        settings = self._context.settings
        key = (settings.model, settings.api_base, settings.reasoning, settings.context_tokens)
        if key not in self._profiles:
            self._profiles[key] = await asyncio.to_thread(look_up, settings)
        profile = self._profiles[key]
        self._context.sees_images = profile.sees_images
        self._context.output_limit = min(MAX_OUTPUT_CHARACTERS, profile.context_size)  # about a third of the window
        return profile

    def forget(self) -> None:
        """Look the model and its key up again."""
        self._profiles.clear()

    async def fill(self, response: Response, messages: Sequence[Message], tools: Sequence[Message] = ()) -> None:
        """Return once the response is whole. The waits between attempts are shown to the user."""
        profile, patience = await self.profile(), self._context.settings.stall_seconds
        request = profile.request | {"messages": list(messages)} | ({"tools": list(tools)} if tools else {})
        for mend in profile.mends:
            request = mend(request)
        for attempt in itertools.count(1):
            try:
                await response.read(request, patience * (5 if profile.slow_to_start else 1), patience)
                response.price(profile.priced_as, profile.local)
                if response.cost is None:
                    self._context.spend(0, response.tokens(request))
                return
            except KeyRefused as error:
                raise WtermError(f"{error}. {profile.key_advice}".strip()) from None
            except PassingFault as fault:
                if isinstance(fault, Stalled):
                    patience *= 2  # some models think in silence
                seconds = _wait_after(fault, attempt)
                response.start_again(Retrying(str(fault), attempt, seconds))
                await asyncio.sleep(seconds)

    async def complete(self, instructions: str, text: str, show_waits: bool = True) -> Response:
        """One response with no tools, whose text the user does not see."""

        def emit(event: Event) -> None:
            if show_waits and isinstance(event, Retrying):
                self._context.emit(event)

        response = Response(self._context.settings.model, emit)
        await self.fill(response, [{"role": "system", "content": instructions}, {"role": "user", "content": text}])
        return response


def _wait_after(fault: PassingFault, attempt: int) -> float:
    if attempt >= fault.attempts:
        raise WtermError(f"{fault}. Gave up after {attempt} attempts.")
    if fault.retry_after is None:
        return round(min(LONGEST_BACK_OFF, 0.5 * 2.0 ** (attempt - 1)) * random.uniform(1, 1.25), 1)
    if fault.retry_after > LONGEST_RETRY_AFTER:
        raise WtermError(f"{fault}. The provider asks for a wait of {fault.retry_after / 60:.0f} minutes.")
    return fault.retry_after
