"""The `[index]` settings."""

from typing import Annotated

from msgspec import Meta, Struct


class IndexSettings(Struct, frozen=True, forbid_unknown_fields=True):
    embedder: Annotated[str, Meta(description="`auto`, `none`, a hub name, a folder, or `litellm:NAME`")] = "auto"
    dimensions: Annotated[
        int, Meta(ge=0, le=8192, description="The length of a `litellm:` embedder's vectors; 0 for the model's own")
    ] = 0
    max_files: Annotated[int, Meta(ge=1, description="A project with more files than this is refused")] = 500_000
    watch: Annotated[bool, Meta(description="Watch for changes; if false, each search looks for them")] = True
