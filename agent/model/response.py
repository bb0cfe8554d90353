"""One streamed response."""

import asyncio
from collections.abc import Callable, Container
from contextlib import suppress
from typing import Any

from agent.conversations.entries import AssistantEntry
from agent.events import Event, Text, Thinking
from agent.model.calls import CallAssembler
from agent.model.faults import PassingFault, Stalled, classify
from index.common.errors import WtermError
from index.common.litellm_loader import load_litellm
from index.common.text import encodable

MAX_RESPONSE_CHARACTERS = 4_000_000


class Response:
    def __init__(self, model: str, emit: Callable[[Event], None]) -> None:
        self._model = model
        self._emit = emit
        self.discard()

    def discard(self) -> None:
        """Forget what has come, for another attempt."""
        self.finish_reason = ""
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._calls = CallAssembler()
        self._thinking_chunks: list[Any] = []
        self._reasoning_items: list[Any] = []
        self._usage: Any = None
        self._size = 0

    @property
    def text(self) -> str:
        return "".join(self._text)

    async def read(self, request: dict[str, Any], first_wait: float, later_wait: float) -> None:
        """Return once the response is whole, or raise a sorted fault."""
        stream, wait = None, first_wait
        try:
            async with asyncio.timeout(wait) as silence:
                stream = await load_litellm().acompletion(
                    **request, stream=True, stream_options={"include_usage": True}, max_retries=0, timeout=3600
                )
                async for chunk in stream:
                    self._take(chunk)
                    wait = later_wait
                    silence.reschedule(asyncio.get_running_loop().time() + wait)
        except TimeoutError:
            raise Stalled(wait) from None
        except WtermError:
            raise
        except Exception as error:
            raise classify(error) from error
        finally:
            if stream is not None:
                with suppress(Exception):
                    await stream.aclose()
        # litellm makes up a "stop" for a stream that just ends, so look at what the server really sent.
        if not (stream.received_finish_reason or stream.intermittent_finish_reason):
            raise PassingFault("The response was cut off")

    def _take(self, chunk: Any) -> None:
        self._usage = getattr(chunk, "usage", None) or self._usage
        if not chunk.choices:
            return
        delta = chunk.choices[0].delta
        self.finish_reason = chunk.choices[0].finish_reason or self.finish_reason
        if "MALFORMED" in str(getattr(chunk.choices[0], "provider_specific_fields", "")):  # litellm calls it "stop"
            raise PassingFault("The model wrote a malformed call", attempts=3)
        if thinking := self._counted(delta.get("reasoning_content")):
            self._thinking.append(thinking)
            self._emit(Thinking(thinking))
        if text := self._counted(delta.content):
            self._text.append(text)
            self._emit(Text(text))
        if delta.get("thinking_blocks"):
            self._thinking_chunks.append(chunk)
        self._reasoning_items += delta.get("reasoning_items") or ()
        for piece in delta.tool_calls or ():
            fields = getattr(piece, "provider_specific_fields", None) or {}
            arguments = self._counted(piece.function.arguments)
            self._calls.add(piece.index, piece.id or "", piece.function.name or "", arguments, fields)

    def _counted(self, piece: str | None) -> str:
        self._size += len(piece or "")
        if self._size > MAX_RESPONSE_CHARACTERS:
            raise WtermError(f"The response passed the limit of {MAX_RESPONSE_CHARACTERS:,} characters.")
        return encodable(piece or "")

    def entry(self, taken_ids: Container[str]) -> AssistantEntry:
        entry = AssistantEntry(self._model, self.text, "".join(self._thinking), self._calls.finish(taken_ids))
        if self._thinking_chunks:
            message = load_litellm().stream_chunk_builder(self._thinking_chunks).choices[0].message
            if blocks := message.get("thinking_blocks"):
                entry.signed["thinking_blocks"] = blocks
        if self._reasoning_items:
            entry.signed["reasoning_items"] = self._reasoning_items
        if self._usage:
            entry.input_tokens, entry.output_tokens = self._usage.prompt_tokens, self._usage.completion_tokens
            entry.cost = self._cost()
        return entry

    def _cost(self) -> float | None:
        if self._model.startswith("ollama"):
            return 0.0
        try:
            return float(sum(load_litellm().cost_per_token(self._model, usage_object=self._usage))) or None
        except Exception:  # it raises a bare Exception for a model with no price
            return None
