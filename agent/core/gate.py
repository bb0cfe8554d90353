"""The one gate of every tool call: validate, policy, run, bound the output, mask secrets."""

import asyncio
import difflib
import json
import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from agent.core.context import Context, current_call
from agent.core.schemas import outline_of
from agent.core.tool_catalog import all_tools
from agent.core.tools import Result, Tool
from agent.policy.authorize import authorize, masker_of, refresh_masker
from agent.protocol.events import ToolFinished, ToolStarted
from common.errors import WtermError
from common.text import encodable
from common.truncation import shortened

MAX_ARGUMENT_CHARACTERS = 10_000_000


async def call_tool(context: Context, call_id: str, name: str, raw_arguments: str) -> Result:
    """Run one call, between its two events."""
    current_call.set(call_id)
    context.emit(describe_call(call_id, name, raw_arguments))
    result = await run_tool(context, name, raw_arguments)
    context.emit(ToolFinished(call_id, result.ok, result.text, result.diff))
    return result


async def run_tool(context: Context, name: str, raw_arguments: str) -> Result:
    """Only cancellation escapes; any failure becomes the result."""
    may_write = False
    try:
        tool, arguments = _validate(name, raw_arguments)
        # Before, for a secret that the call removes, and after, for one that it writes.
        await refresh_masker(context, tool.title(arguments) if tool.kind == "execute" else "")
        may_write = not tool.concurrent
        if reason := tool.unavailable(context):
            raise WtermError(f"{name} is unavailable: {reason}")
        for need in tool.needs(context, arguments):
            await authorize(context, need)
        outcome = await tool.run(context, arguments)
        result = Result(outcome) if isinstance(outcome, str) else outcome
    except (WtermError, OSError) as error:
        result = Result(str(error), ok=False)
    except Exception as error:
        logging.getLogger(__name__).exception("%s failed", name)
        result = Result(f"{name} failed: {type(error).__name__}: {error}", ok=False)
    if may_write:
        await refresh_masker(context)
    return await asyncio.to_thread(_masked, result, context.output_limit, masker_of(context).mask)


def _masked(result: Result, limit: int, mask: Callable[[str], str]) -> Result:
    return replace(result, text=for_model(result.text, limit, mask) or "(no output)", diff=encodable(mask(result.diff)))


def describe_call(call_id: str, name: str, raw_arguments: str) -> ToolStarted:
    try:
        tool, arguments = _validate(name, raw_arguments)
    except WtermError:
        return ToolStarted(call_id, name, name, "other", {})
    title = encodable(tool.title(arguments))
    return ToolStarted(call_id, name, title, tool.kind, arguments.model_dump(exclude_unset=True))


def for_model(text: str, limit: int, mask: Callable[[str], str]) -> str:
    """Text as a model may get it: head and tail within the limit, secrets masked, and valid UTF-8."""
    return encodable(shortened(text, limit, clean=mask))


def _validate(name: str, raw_arguments: str) -> tuple[Tool[Any], Any]:
    tools = all_tools()
    if name not in tools:
        near = difflib.get_close_matches(name, tools, n=1)
        raise WtermError(f"There is no tool named {name!r}." + (f" Did you mean {near[0]}?" if near else ""))
    if len(raw_arguments) > MAX_ARGUMENT_CHARACTERS:
        raise WtermError(f"The arguments are over the limit of {MAX_ARGUMENT_CHARACTERS:,} characters.")
    try:
        # strict=False admits raw line breaks in strings, which small models often write.
        return tools[name], tools[name].arguments.model_validate(
            json.loads(raw_arguments.strip() or "{}", strict=False)
        )
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, fault['loc'])) or 'arguments'}: {fault['msg']}" for fault in error.errors()]
        raise WtermError(
            f"Wrong arguments for {name}. {'; '.join(faults[:10])}.\nIt takes {outline_of(tools[name])}"
        ) from None
    except (ValueError, RecursionError) as error:
        raise WtermError(f"The arguments for {name} are not valid JSON ({error}). Send the call again.") from None
