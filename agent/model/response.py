"""One streamed response."""

import asyncio
import math
import re
from collections.abc import Callable, Container
from contextlib import suppress
from typing import Any

from agent.model import stream_internals
from agent.model.calls import CallAssembler
from agent.model.entries import AssistantEntry
from agent.model.faults import Stalled, TransientError, classify
from agent.protocol.events import Event, Retrying, Text, Thinking
from common.errors import WtermError
from common.litellm_loader import load_litellm
from common.text import encodable

MAX_RESPONSE_CHARACTERS = 4_000_000

# Endings that litellm passes on as "stop".
_FAILED_ENDING = re.compile(r"MALFORMED|UNEXPECTED_TOOL_CALL|error", re.IGNORECASE)


class Response:
    def __init__(self, model: str, emit: Callable[[Event], None]) -> None:
        self._model = model
        self._emit = emit
        self.cost: float | None = None  # in US dollars, if known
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

    async def read(
        self, request: dict[str, Any], first_wait: float, later_wait: float, mask: Callable[[str], str]
    ) -> None:
        """Return once the response is whole, or raise a sorted fault."""
        stream, wait = None, first_wait
        try:
            async with asyncio.timeout(wait) as silence:
                stream = await load_litellm().acompletion(
                    **request, stream=True, stream_options={"include_usage": True}, max_retries=0, timeout=3600
                )
                async for chunk in stream:
                    self._take(chunk)
                    if stream_internals.sent_last_chunk(stream):
                        break  # that was the last: litellm would now build and price the response again, for its log
                    wait = later_wait if self._size else first_wait  # an empty chunk often opens the silence
                    silence.reschedule(asyncio.get_running_loop().time() + wait)
        except TimeoutError:
            raise Stalled(wait) from None
        except WtermError:
            raise
        except Exception as error:
            raise classify(error, mask) from error
        finally:
            if stream is not None:
                with suppress(Exception):
                    await stream.aclose()
        if stream_internals.was_cut_off(stream):
            raise TransientError("The response was cut off")
        # litellm's own last chunk keeps only a part of what the provider said of the cost.
        chunks = stream_internals.chunks_as_received(stream)
        reported = (_cost_in(getattr(chunk, "usage", None)) for chunk in reversed(chunks))
        self.cost = next((cost for cost in reported if cost is not None), None)

    def _take(self, chunk: Any) -> None:
        self._usage = getattr(chunk, "usage", None) or self._usage
        if not chunk.choices:
            return
        delta = chunk.choices[0].delta
        self.finish_reason = chunk.choices[0].finish_reason or self.finish_reason
        ending = (getattr(chunk.choices[0], "provider_specific_fields", None) or {}).get("native_finish_reason")
        if _FAILED_ENDING.search(ending or ""):
            raise TransientError(f"The response ended with {ending}", attempts=3)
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
        entry.cost = self.cost
        return entry

    def price(self, name: str, local: bool) -> None:
        """As the provider reports it, or else by that name in litellm's table. Failing both, a local model is free."""
        if self.cost is None and name and self._usage:
            with suppress(Exception):  # it raises a bare Exception for a model with no price
                self.cost = float(sum(load_litellm().cost_per_token(name, usage_object=self._usage))) or None
        if self.cost is None:  # litellm may know the model by the name that the server gave it
            self.cost = 0.0 if local else _cost_in(self._usage)

    def tokens(self, request: dict[str, Any]) -> int:
        """Read and written. They are estimated where the server counts none."""
        if self._usage and self._usage.prompt_tokens:
            return int(self._usage.prompt_tokens + self._usage.completion_tokens)
        return (len(str(request["messages"])) + len(str(request.get("tools"))) + self._size) // 4


def _cost_in(usage: Any) -> float | None:
    cost = getattr(usage, "cost", None)
    parts: list[Any] = [cost.get("total_cost") if isinstance(cost, dict) else cost]
    if getattr(usage, "is_byok", False):  # with the user's own key, OpenRouter's cost is only its fee
        parts.append((getattr(usage, "cost_details", None) or {}).get("upstream_inference_cost") or 0)
    with suppress(TypeError, ValueError):
        if 0 <= (total := sum(map(float, parts))) < math.inf:
            return total
    return None
