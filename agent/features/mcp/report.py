"""Servers' tools, resources and answers, as the model reads them."""

import base64
import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from agent.model.entries import Result
from agent.protocol.prompts import Image, as_image
from common.errors import WtermError

if TYPE_CHECKING:
    from mcp import types

LISTING_CHARACTERS = 6000
MAX_MATCHES, MAX_IMAGES = 6, 4

T = TypeVar("T")


def best_matches(query: str, items: Sequence[T], name_and_text: Callable[[T], tuple[str, str]]) -> list[T]:
    """By the query's words: a rare one counts for more, and one in the name for most."""
    words = [(_stems(name), _stems(f"{name} {text}")) for name, text in map(name_and_text, items)]
    weights = {
        stem: math.log(1 + len(items) / (1 + sum(stem in every for _, every in words))) for stem in _stems(query)
    }
    scores = [
        sum(weight * ((stem in every) + 2 * (stem in name)) for stem, weight in weights.items()) / (20 + len(name))
        for name, every in words
    ]
    return [items[index] for index in sorted(range(len(items)), key=lambda index: -scores[index]) if scores[index]]


def _stems(text: str) -> set[str]:
    return {re.sub("(ing|ed|e?s|e)$", "", word.lower()) for word in re.findall(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+|\d+", text)}


def tool_in_full(server: str, tool: "types.Tool") -> str:
    schema = {key: value for key, value in tool.input_schema.items() if key not in ("$schema", "title", "type")}
    arguments = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    return f"{tool.name} ({server}): {(tool.description or '').strip()[:1500]}\n  arguments: {arguments[:8000]}"


def list_tools(server: str, tools: "Sequence[types.Tool]", room: int) -> str:
    """In as much detail as fits."""
    if len(full := "\n".join(tool_in_full(server, tool) for tool in tools)) <= room:
        return full or f"{server} has no tools."
    heading = f"{server} has {len(tools)} tools. Give `query` to see the arguments of those that match."
    lines = "\n".join(f"{tool.name}: {_first_line(tool.description)}" for tool in tools)
    names = ", ".join(tool.name for tool in tools)
    if len(names) > room:
        names = f"{names[:room].rpartition(', ')[0]}, …"
    return f"{heading}\n{lines if len(lines) <= room else names}"


def resource_line(server: str, resource: "types.Resource | types.ResourceTemplate") -> str:
    uri = getattr(resource, "uri", None) or getattr(resource, "uri_template", "")
    return f"{uri} ({server}): {_first_line(resource.description) or resource.name}"[:400]


def _first_line(text: str | None) -> str:
    return (text or "").strip().partition("\n")[0].partition(". ")[0][:100]


def as_result(blocks: Iterable[Any], sees_images: bool) -> Result:
    """Of a tool's content, or a resource's."""
    texts, images = [], list[Image]()
    for block in blocks:
        block = getattr(block, "resource", block)
        data, media_type = getattr(block, "data", None) or getattr(block, "blob", None), getattr(block, "mime_type", "")
        if (text := getattr(block, "text", None)) is not None:
            texts.append(text)
        elif data is None:
            texts.append(f"[resource {getattr(block, 'uri', '')}]")
        elif str(media_type).startswith("text/"):
            texts.append(base64.b64decode(data + "==").decode(errors="replace"))
        else:
            content = base64.b64decode(data + "==")
            texts.append(f"[{media_type or 'data'}, {len(content):,} bytes, not shown]")
            if sees_images and len(images) < MAX_IMAGES:
                with suppress(WtermError):
                    images.append(as_image(content))
                    texts[-1] = f"[image {len(images)}]"
    return Result("\n".join(texts), images=tuple(images))
