"""The `[policy]` settings."""

from typing import Annotated

from msgspec import Meta, Struct


class PolicySettings(Struct, frozen=True, forbid_unknown_fields=True):
    allow: Annotated[tuple[str, ...], Meta(description="Commands that run without asking")] = ()
    deny: Annotated[tuple[str, ...], Meta(description="Commands that never run, in any mode")] = ()
    pass_env: Annotated[
        tuple[str, ...], Meta(description="Provider keys and secret variables that commands may see; `*` is a wildcard")
    ] = ()
    readable: Annotated[tuple[str, ...], Meta(description="Folders outside the project that are read unasked")] = ()
    writable: Annotated[tuple[str, ...], Meta(description="More folders that sandboxed commands may write to")] = ()
    draft_megabytes: Annotated[int, Meta(ge=1, description="The most that one draft may hold")] = 20_000
