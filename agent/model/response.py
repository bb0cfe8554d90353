"""One streamed response."""

import asyncio
import re
from collections.abc import Callable, Container
from contextlib import suppress
from typing import Any

from agent.conversations.entries import AssistantEntry
from agent.events import Event, Retrying, Text, Thinking
from agent.model.calls import CallAssembler
from agent.model.faults import PassingFault, Stalled, classify
from index.common.errors import WtermError
from index.common.litellm_loader import load_litellm
from index.common.text import encodable

MAX_RESPONSE_CHARACTERS = 4_000_000

# Endings that litellm passes on as "stop".
_FAILED_ENDING = re.compile(r"MALFORMED|UNEXPECTED_TOOL_CALL|error", re.IGNORECASE)


class Response:
    def __init__(self, model: str, emit: Callable[[Event], None]) -> None:
        self._model = model
        self._emit = emit
        self._cost: float | None = None
        self._clear()

    def start_again(self, why: Retrying) -> None:
        self._clear()
        self._emit(why)

    def _clear(self) -> None:
        self.finish_reason = ""
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._calls = CallAssembler()
        self._thinking_chunks: list[Any] = []
        self._reasoning_items: list[Any] = []
        self._reasoning_details: list[dict[str, Any]] = []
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
                    if getattr(stream, "sent_stream_usage", False):
                        break  # that was the last: litellm would now build and price the response again, for its log
                    wait = later_wait if self._size else first_wait  # an empty chunk often opens the silence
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
        ending = (getattr(chunk.choices[0], "provider_specific_fields", None) or {}).get("native_finish_reason")
        if _FAILED_ENDING.search(ending or ""):
            raise PassingFault(f"The response ended with {ending}", attempts=3)
        if thinking := self._counted(delta.get("reasoning_content")):
            self._thinking.append(thinking)
            self._emit(Thinking(thinking))
        if text := self._counted(delta.content):
            self._text.append(text)
            self._emit(Text(text))
        if delta.get("thinking_blocks"):
            self._thinking_chunks.append(chunk)
        self._reasoning_items += delta.get("reasoning_items") or ()
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        for piece in delta.tool_calls or ():
            fields = getattr(piece, "provider_specific_fields", None) or {}
            arguments = self._counted(piece.function.arguments)
            self._calls.add(piece.index, piece.id or "", piece.function.name or "", arguments, fields)

    def _add_detail(self, detail: dict[str, Any]) -> None:
        """OpenRouter streams each block of thinking in pieces, its signature last, and wants it back whole."""
        last = self._reasoning_details[-1] if self._reasoning_details else {}
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        if field and all(last.get(key) == detail.get(key) for key in ("type", "index")) and not last.get("signature"):
            text = (last.get(field) or "") + (detail.get(field) or "")
            last |= {key: value for key, value in detail.items() if value} | {field: text}
        else:
            self._reasoning_details.append(dict(detail))

    def _counted(self, piece: str | None) -> str:
        self._size += len(piece or "")
        if self._size > MAX_RESPONSE_CHARACTERS:
            raise WtermError(f"The response passed the limit of {MAX_RESPONSE_CHARACTERS:,} characters.")
        return encodable(piece or "")

    def entry(self, taken_ids: Container[str]) -> AssistantEntry:
        entry = AssistantEntry(self._model, self.text, "".join(self._thinking), self._calls.finish(taken_ids))
        signed = {"reasoning_items": self._reasoning_items, "reasoning_details": self._reasoning_details}
        if self._thinking_chunks:
            joined = load_litellm().stream_chunk_builder(self._thinking_chunks).choices[0].message
            signed["thinking_blocks"] = joined.get("thinking_blocks")
        entry.signed = {field: value for field, value in signed.items() if value}
        if self._usage:
            entry.input_tokens, entry.output_tokens = self._usage.prompt_tokens, self._usage.completion_tokens
        entry.cost = self._cost
        return entry

    def price_as(self, name: str) -> None:
        """By that name in litellm's table. With no name, it was free."""
        if not name:
            self._cost = 0.0
        elif self._usage:
            with suppress(Exception):  # it raises a bare Exception for a model with no price
                self._cost = float(sum(load_litellm().cost_per_token(name, usage_object=self._usage))) or None
