"""The team's lines in `wterm doctor`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from common.errors import WtermError
from common.health import Check
from index.team.settings import TeamSettings


class _Settings(Protocol):
    @property
    def team(self) -> TeamSettings: ...


def checks(root: Path, settings: _Settings) -> Iterator[Check]:
    team = settings.team
    if not team.url:
        return
    from index.team.connection import TeamConnection, addresses, is_local
    from index.team.keys import TeamKeys
    from index.team.protocol import Identify, Identity

    try:
        asked = Identify(TeamKeys(team.key).fingerprint)
        member = TeamConnection(team.url, team.token).call("member", asked, Identity)
    except WtermError as error:
        yield Check(False, "team index", str(error), "Check WTERM_TEAM_URL, WTERM_TEAM_TOKEN and WTERM_TEAM_KEY.")
        return
    yield Check(True, "team index", f"{member.name} in {member.team}")
    yield (key := _key_check(member.name, member.same_key, member.other_key))
    if key.ok and member.alone:
        detail = "no teammate has the key, embedder and fragment format of your last sync, so nothing was shared"
        yield Check(False, "team sharing", detail, "Use the team's index.embedder and wterm, and run `wterm index`.")
    if any(address.scheme == "http" and not is_local(address) for address in addresses(team.url)):
        yield Check(False, "team transport", "the token and vectors travel unencrypted", "Use an https:// address.")


def _key_check(me: str, same_key: list[str], other_key: list[str]) -> Check:
    """Nobody knows which key is the right one, so it is that of most teammates."""
    same, other = ([name for name in names if name != me] for names in (same_key, other_key))
    remedy = "Set WTERM_TEAM_KEY to the team's key, and run `wterm index`."
    if len(other) > len(same):
        return Check(False, "team key", f"differs from that of {_some(other)}, so nothing is shared with them", remedy)
    if same:
        return Check(True, "team key", f"the same as that of {_some(same)}" + f"; not of {_some(other)}" * bool(other))
    if me in other_key:
        return Check(False, "team key", "differs from the one that you last synced with", remedy)
    return Check(True, "team key", "not compared yet: the server knows no teammate's")


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + f" and {len(names) - 5} more" * (len(names) > 5)
