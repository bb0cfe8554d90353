"""The `[debug]` settings."""

from typing import Annotated, Any

from msgspec import Meta, Struct


class AdapterSettings(Struct, frozen=True, forbid_unknown_fields=True):
    command: Annotated[tuple[str, ...], Meta(min_length=1, description="A program that speaks DAP on stdio")]
    extensions: Annotated[tuple[str, ...], Meta(description="The endings of the programs that it debugs")] = ()
    launch: Annotated[dict[str, Any], Meta(description="More arguments for its `launch` request")] = {}


class DebugSettings(Struct, frozen=True, forbid_unknown_fields=True):
    ttl_seconds: Annotated[float, Meta(gt=0, description="Time after which a debugged program is ended")] = 900.0
    python: Annotated[str, Meta(description="The interpreter of Python programs, if not the shell's")] = ""
    native: Annotated[
        str, Meta(description="The adapter for compiled programs: `lldb`, `gdb` or one of `adapters`")
    ] = ""
    adapters: Annotated[dict[str, AdapterSettings], Meta(description="More debug adapters, by name")] = {}
