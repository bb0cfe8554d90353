"""The `[agents.NAME]` settings."""

from typing import Annotated

from msgspec import Meta, Struct


class ExternalAgent(Struct, frozen=True, forbid_unknown_fields=True):
    command: Annotated[tuple[str, ...], Meta(min_length=1, description="A program that speaks ACP on stdio")]
    directory: Annotated[str, Meta(description="Where it works, if not in this project")] = ""
