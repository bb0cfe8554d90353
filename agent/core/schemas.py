"""A tool's JSON schema, in the small dialect that every provider takes."""

from functools import cache
from typing import Any

from agent.core.tools import Tool

# Bounds and defaults are left to validation: they cost bytes in every request, and Gemini refuses some.
_KEPT = ("type", "description", "enum", "required")


@cache
def schema_of(tool: Tool[Any]) -> dict[str, Any]:
    schema = tool.arguments.model_json_schema()
    parameters: dict[str, Any] = {"properties": {}} | _plain(schema, schema.get("$defs", {}))
    parameters.pop("description", None)
    return {
        "type": "function",
        "function": {"name": tool.name, "description": tool.description, "parameters": parameters},
    }


def outline_of(tool: Tool[Any]) -> str:
    """Its arguments in one line, such as `{"files": [{"path": string}]}`."""
    return _outline(schema_of(tool)["function"]["parameters"])


def _outline(node: dict[str, Any]) -> str:
    if "properties" in node:
        optional = {name: "" if name in node.get("required", ()) else "?" for name in node["properties"]}
        fields = [f'"{name}"{optional[name]}: {_outline(value)}' for name, value in node["properties"].items()]
        return f"{{{', '.join(fields)}}}"
    if "items" in node:
        return f"[{_outline(node['items'])}]"
    return " | ".join(f'"{choice}"' for choice in node.get("enum", ())) or str(node.get("type", "any"))


def _plain(node: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]] | node
    plain: dict[str, Any] = {key: node[key] for key in _KEPT if key in node}
    if "const" in node:
        plain["enum"] = [node["const"]]
    if choices := [_plain(choice, definitions) for choice in node.get("anyOf", ()) if choice.get("type") != "null"]:
        plain = (choices[0] if len(choices) == 1 else {"anyOf": choices}) | plain
    if items := node.get("items") or next(iter(node.get("prefixItems", ())), None):
        plain["items"] = _plain(items, definitions)
    if "properties" in node:
        plain["properties"] = {name: _plain(value, definitions) for name, value in node["properties"].items()}
    return plain
