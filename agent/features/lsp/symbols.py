"""What a file declares, under names that are alike for every server."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from agent.features.lsp.server import LanguageServer
from agent.features.lsp.text import Range, document
from common.rpc import Json

_KINDS = (
    *("file", "module", "namespace", "package", "class", "method", "property", "field", "constructor", "enum"),
    *("interface", "function", "variable", "constant", "string", "number", "boolean", "array", "object", "key"),
    *("null", "member", "struct", "event", "operator", "type parameter"),
)
HOLD_LOCALS = {"method", "constructor", "function"}

_DECORATION = re.compile(r"<[^<>]*>|\[[^\[\]]*\]|(?<=\w)\([^()]*\)")
_IMPLEMENTATION = re.compile(r"^impl (.* for )?")


class DocumentSymbol(NamedTuple):
    label: str  # as the server has it
    names: tuple[str, ...]  # from the outermost
    kind: str
    depth: int
    name_range: Range  # from some servers, the whole declaration
    range: Range


def names_in(qualified: str) -> tuple[str, ...]:
    """`(*Set[T]).Add`, `Set<T>::Add` and `Set.Add()` all give `Set` and `Add`."""
    count = 1
    while count:
        qualified, count = _DECORATION.subn("", qualified)
    parts = re.split(r"\??\.|::|->|(?<=\w)[#:](?=\w)", _IMPLEMENTATION.sub("", qualified.strip()))
    return tuple(filter(None, (part.strip("(*&) ") for part in parts)))


def kind_of(symbol: Json) -> str:
    return str(_KINDS[symbol["kind"] - 1]) if 1 <= symbol["kind"] <= len(_KINDS) else "symbol"


async def symbols_in(server: LanguageServer, path: Path) -> list[DocumentSymbol]:
    """Of an open file, each before those inside it. Local variables are left out."""
    if not server.capabilities.get("documentSymbolProvider"):
        return []
    return list(_flattened(await server.request("textDocument/documentSymbol", document(path)), (), 0))


def _flattened(symbols: list[Json] | None, outer: tuple[str, ...], depth: int) -> Iterator[DocumentSymbol]:
    for symbol in symbols or ():
        whole, kind = symbol.get("range") or symbol["location"]["range"], kind_of(symbol)
        names = (*(outer or names_in(symbol.get("containerName") or "")), *names_in(symbol["name"]))
        name_range, whole = (msgspec.convert(one, Range) for one in (symbol.get("selectionRange") or whole, whole))
        yield DocumentSymbol(symbol["name"], names, kind, depth, name_range, whole)
        inner = [one for one in symbol.get("children") or () if kind not in HOLD_LOCALS or kind_of(one) in HOLD_LOCALS]
        yield from _flattened(inner, names, depth + 1)
