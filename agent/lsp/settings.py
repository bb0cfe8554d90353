"""The `[lsp]` settings."""

from msgspec import Struct


class LspSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass
