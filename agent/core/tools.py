"""A tool is a typed argument model and a function."""

import inspect
import json
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, model_validator

from agent.core.context import Context
from agent.model.entries import Sight
from agent.policy.needs import Need
from agent.protocol.events import ToolKind
from agent.protocol.prompts import Image


class Arguments(BaseModel):
    """The base of every argument model. A field's description is written for the model that calls the tool."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _mend_usual_slips(cls, given: Any) -> Any:
        """Models send null for what they mean to leave out, and a list as a string of JSON."""
        if not isinstance(given, dict):
            return given
        mended = {name: value for name, value in given.items() if value is not None}
        for name, field in cls.model_fields.items():
            if get_origin(field.annotation) in (list, tuple) and isinstance(mended.get(name), str):
                with suppress(ValueError):
                    mended[name] = json.loads(mended[name])
        return mended


@dataclass(frozen=True)
class Result:
    text: str
    ok: bool = True
    diff: str = ""  # for the user: what was written, as a unified diff
    images: tuple[Image, ...] = ()
    sights: tuple[Sight, ...] = ()  # what it shows of files, or wrote to them


A = TypeVar("A", bound=Arguments)
Function = Callable[[Context, A], Awaitable[Result | str]]


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    run: Function[A]  # raises WtermError to fail with a message
    kind: ToolKind
    title: Callable[[A], str]  # one line for the call's card
    needs: Callable[[Context, A], Iterable[Need]]  # authorized before it runs
    unavailable: Callable[[Context], str | None]  # why it is not offered here; cheap, as it runs at each turn
    concurrent: bool  # whether it may run beside other calls: true for tools that change nothing
    lean: bool  # whether models with a small context get it too


def tool(
    *,
    kind: ToolKind,
    title: Callable[[Any], str],
    needs: Callable[[Context, Any], Iterable[Need]] = lambda context, arguments: (),
    unavailable: Callable[[Context], str | None] = lambda context: None,
    concurrent: bool = False,
    lean: bool = False,
) -> Callable[[Function[A]], Tool[A]]:
    """Make a tool of `async def name(context, arguments)`. Its docstring is the description that the model reads."""

    def build(function: Function[A]) -> Tool[A]:
        model: Any = get_type_hints(function)["arguments"]
        description = " ".join((inspect.getdoc(function) or "").split())
        return Tool(function.__name__, description, model, function, kind, title, needs, unavailable, concurrent, lean)

    return build
