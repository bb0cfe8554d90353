"""The `[policy]` settings, and the approval modes."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Mode = Literal["ask", "edits", "sandboxed", "all"]

MODES: dict[Mode, str] = {
    "ask": "Only reading runs unasked",
    "edits": "Edits inside the project also run unasked",
    "sandboxed": "Commands also run unasked, in a sandbox",
    "all": "Everything runs unasked, but what a deny rule names",
}


class PolicySettings(Struct, frozen=True, forbid_unknown_fields=True):
    allow: Annotated[tuple[str, ...], Meta(description="Commands that run without asking")] = ()
    deny: Annotated[tuple[str, ...], Meta(description="Commands that never run, in any mode")] = ()
    pass_env: Annotated[
        tuple[str, ...], Meta(description="Provider keys that commands may see; `*` is a wildcard")
    ] = ()
    readable: Annotated[tuple[str, ...], Meta(description="Folders outside the project that are read unasked")] = ()
    writable: Annotated[tuple[str, ...], Meta(description="More folders that sandboxed commands may write to")] = ()
