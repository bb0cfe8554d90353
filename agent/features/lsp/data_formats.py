"""The errors that a change brings to a JSON, YAML or TOML file, by the formats' own parsers."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from agent.features.lsp.diagnostics import Diagnostic, added
from agent.features.lsp.text import MAX_FILE_BYTES
from agent.protocol.changes import FileChange
from common.jsonc import parse_jsonc

_MAX_YAML_DEPTH = 500  # libyaml takes quadratic time in it
_TAKE_COMMENTS = (
    *("*.jsonc", "*.code-workspace", "*.code-snippets", "*/.vscode/*.json", "*/.zed/*.json", "*/.devcontainer/*.json"),
    *("*[tj]sconfig*.json", "*devcontainer.json", "*/.*rc.json", "*/.babelrc", "*/.swcrc", "*/.markdownlint.json"),
    *("*/appsettings*.json", "*/launchsettings.json", "*/language-configuration.json", "*/user/settings.json"),
    *(f"*/{name}.json" for name in ("api-extractor", "biome", "cspell", "deno", "keybindings", "nx", "pyrightconfig")),
    *(f"*/{name}.json" for name in ("renovate", "rush", "tsdoc", "tslint", "turbo", "typedoc", "wrangler")),
)
_NOT_A_NUMBER = re.compile(r'"(?:\\.|[^"\\\n])*+"?|(NaN|Infinity)')
# Jinja, Go, ERB and their like, and variables that a build fills in.
_TAG = re.compile(
    r"""  \$?\{\{ (?!"\w+":) (?:(?!\{\{).)*? \}\} | \{[%\#] (?:(?!\{[%\#]).)*? [%\#]\} | <% (?:(?!<%).)*? %>
        | \$\{[\w.:-]+\} | @\w+@ | \$[A-Z_]+""",
    re.VERBOSE,
)
_STATEMENT = re.compile(
    r"\{%|<%[^=]|\{\{-?\s*(?:[#/^]|(?:if|range|with|define|block)\b)|^[ \t]*(?:\{[{#]|<%)(?!\"\w+\":)", re.MULTILINE
)


class _Fault(NamedTuple):
    line: int
    column: int
    message: str
    is_fatal: bool = True


_Parser = Callable[[str], list[_Fault]]


def is_data(path: str) -> bool:
    return _format_of(path) is not None


def new_data_errors(change: FileChange) -> list[Diagnostic]:
    """Raises TimeoutError for a file that is too large or too deep to parse."""
    if change.after is None or not (change.before or change.after) or not (found := _format_of(change.path)):
        return []
    name, parse = found
    before, after = ((side or b"").decode("utf-8-sig", errors="replace") for side in (change.before, change.after))
    if name != "JSON" and len(after) > MAX_FILE_BYTES:
        raise TimeoutError
    try:
        faults = parse(after)
        if not faults:
            return []
        old = parse(before) if before.strip() else []
        if old and parse is _json and not _json_with_comments(before):  # whatever reads it takes comments
            parse, old, faults = _json_with_comments, [], _json_with_comments(after)
        if _is_broken(old) or set(_TAG.findall(after)) - set(_TAG.findall(before)):  # it may be a template
            if _STATEMENT.search(after):
                return []
            old, faults = (_filled_in(parse, text) if text.strip() else [] for text in (before, after))
    except RecursionError:
        raise TimeoutError from None
    if _is_broken(old):
        return []
    old_errors, errors = (
        [Diagnostic(Path(change.path), *one[:2], "error", "", f"not valid {name}: {one.message}") for one in side]
        for side in (old, faults)
    )
    return added(old_errors, errors)


def _format_of(path: str) -> tuple[str, _Parser] | None:
    path = path.lower()
    if any(fnmatch(path, pattern) for pattern in _TAKE_COMMENTS):
        return "JSON", _json_with_comments
    if path.endswith((".json", ".ipynb", ".geojson", ".webmanifest", "/composer.lock", "/pipfile.lock")):
        return "JSON", _json
    if path.endswith((".yaml", ".yml", ".cff", "/.clang-format", "/.clang-tidy", "/.clangd")):
        return "YAML", _yaml
    if path.endswith((".toml", "/pipfile", "/cargo.lock", "/poetry.lock", "/uv.lock")):
        return "TOML", _toml
    return None


def _is_broken(faults: list[_Fault]) -> bool:
    return any(fault.is_fatal for fault in faults)


def _filled_in(parse: _Parser, template: str) -> list[_Fault]:
    """Each tag gives way to a number of its own, which may stand as a key, a value, or a part of either."""
    return parse(_TAG.sub(lambda tag: str(tag.start() + 1), template))


def _json(text: str) -> list[_Fault]:
    def refuse(constant: str) -> None:
        place = next(found.start() for found in _NOT_A_NUMBER.finditer(text) if found[1])
        raise json.JSONDecodeError(f"{constant} is not a value", text, place)

    return _json_faults(partial(json.loads, parse_int=str, parse_constant=refuse), text)


def _json_with_comments(text: str) -> list[_Fault]:
    return _json_faults(parse_jsonc, text)


def _json_faults(parse: Callable[[str], object], text: str) -> list[_Fault]:
    try:
        parse(text)
    except json.JSONDecodeError as error:
        return [_Fault(error.lineno, error.colno, error.msg.removesuffix(" at").removesuffix(" starting"))]
    return []


def _toml(text: str) -> list[_Fault]:
    try:
        tomllib.loads(text)
    except ValueError as error:
        message, _, place = str(error).partition(" (at ")
        line, column = map(int, re.findall(r"\d+", place) or (text.count("\n") + 1, 1))
        return [_Fault(line, column, message)]
    return []


def _yaml(text: str) -> list[_Fault]:
    try:
        return list(_yaml_faults(text))
    except yaml.MarkedYAMLError as error:
        return [_Fault(*_place(error.problem_mark), " ".join(filter(None, (error.problem, error.context))))]
    except yaml.YAMLError as error:
        return [_Fault(1, 1, str(error).partition("\n")[0])]


def _place(mark: Any) -> tuple[int, int]:
    return (mark.line + 1, mark.column + 1) if mark else (1, 1)


def _yaml_faults(text: str) -> Iterator[_Fault]:
    """Nothing is built from the events, so any tag will do, and aliases cost nothing."""
    anchors: set[str | None] = set()
    # For each open collection: its keys so far if it is a mapping, and the number of its nodes.
    keys: list[set[object] | None] = [None]
    counts = [0]
    for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        place = _place(event.start_mark)
        if isinstance(event, yaml.DocumentStartEvent):
            anchors.clear()
        elif isinstance(event, yaml.CollectionEndEvent):
            del keys[-1], counts[-1]
        elif isinstance(event, yaml.NodeEvent):
            if not isinstance(event, yaml.AliasEvent):
                anchors.add(event.anchor)
            elif event.anchor not in anchors:
                yield _Fault(*place, f"the anchor &{event.anchor} is not defined", False)
            if isinstance(event, yaml.ScalarEvent) and (known := keys[-1]) is not None and counts[-1] % 2 == 0:
                if (key := (event.value, event.tag, bool(event.style))) in known and event.value != "<<":
                    yield _Fault(*place, f"the key {event.value[:80]!r} is there twice", False)
                known.add(key)
            counts[-1] += 1
            if isinstance(event, yaml.CollectionStartEvent):
                keys.append(set() if isinstance(event, yaml.MappingStartEvent) else None)
                counts.append(0)
                if len(keys) > _MAX_YAML_DEPTH:
                    raise TimeoutError
