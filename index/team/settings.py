"""The `[team]` settings."""

from typing import Annotated

from msgspec import Meta, Struct


class TeamSettings(Struct, frozen=True, forbid_unknown_fields=True):
    url: Annotated[str, Meta(description="The team's index server")] = ""
    token: Annotated[str, Meta(description="Your token for that server")] = ""
    key: Annotated[str, Meta(description="A long secret that members share and the server never sees")] = ""
