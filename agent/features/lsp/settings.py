"""The `[lsp]` settings."""

from typing import Annotated, Any

from msgspec import Meta, Struct


class LanguageServerSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """Under a known server's name, what is left out stays as it is built in."""

    command: Annotated[tuple[str, ...], Meta(description="A program that speaks LSP on stdio")] = ()
    extensions: Annotated[tuple[str, ...], Meta(description="The endings of its files, such as `lua`")] = ()
    root_markers: Annotated[tuple[str, ...], Meta(description="Files that mark the root of its projects")] = ()
    language_id: Annotated[str, Meta(description="The protocol's name for the language, if it is unusual")] = ""
    runs_project_code: Annotated[
        bool | None, Meta(description="If so, it needs `wterm trust`. A new server is assumed to")
    ] = None
    options: Annotated[dict[str, Any], Meta(description="Its `initializationOptions`")] = {}
    settings: Annotated[dict[str, Any], Meta(description="Its answers to `workspace/configuration`")] = {}
    enabled: Annotated[bool, Meta(description="Whether it may be used")] = True


class LspSettings(Struct, frozen=True, forbid_unknown_fields=True):
    enabled: Annotated[bool, Meta(description="Whether language servers are used at all")] = True
    wait_seconds: Annotated[
        float, Meta(gt=0, description="How long a write waits for diagnostics; three times that for a new server")
    ] = 5.0
    idle_seconds: Annotated[float, Meta(gt=0, description="Disuse after which a server is stopped")] = 600.0
    servers: Annotated[
        dict[str, LanguageServerSettings], Meta(description="More servers, or changes to known ones, by name")
    ] = {}
