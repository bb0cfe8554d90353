"""The `[debug]` settings."""

from msgspec import Struct


class DebugSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass
