"""The `[index]` settings."""

from typing import Annotated

from msgspec import Meta, Struct


class IndexSettings(Struct, frozen=True, forbid_unknown_fields=True):
    embedder: Annotated[str, Meta(description="`auto`, `none`, a hub name, a folder, or `litellm:NAME`")] = "auto"
