"""The team's lines in `wterm doctor`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from index.common.errors import WtermError
from index.common.health import Check
from index.team.settings import TeamSettings


class _Settings(Protocol):
    @property
    def team(self) -> TeamSettings: ...


def checks(root: Path, settings: _Settings) -> Iterator[Check]:
    team = settings.team
    if not team.url:
        return
    from index.team.connection import Connection, addresses, is_local
    from index.team.keys import TeamKeys
    from index.team.protocol import Done, Member

    try:
        TeamKeys(team.key)
        member = Connection(team.url, team.token).call("member", Done(), Member)
    except WtermError as error:
        yield Check(False, "team index", str(error), "Check WTERM_TEAM_URL, WTERM_TEAM_TOKEN and WTERM_TEAM_KEY.")
        return
    yield Check(True, "team index", f"{member.name} in {member.team}")
    if any(address.scheme == "http" and not is_local(address) for address in addresses(team.url)):
        yield Check(False, "team transport", "the token and vectors travel unencrypted", "Use an https:// address.")
