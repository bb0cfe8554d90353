"""The `[mcp]` settings."""

from msgspec import Struct


class McpSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass
