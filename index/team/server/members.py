"""Members, their tokens, and how fast they may ask."""

import secrets
import time
from hashlib import sha256
from http import HTTPStatus
from typing import NamedTuple

from common.errors import WtermError
from index.team.server.database import Transaction
from index.team.server.refusal import Refusal

MAX_NAME_CHARACTERS = 100


class Member(NamedTuple):
    id: int
    team: str
    name: str


def _hashed(token: str) -> bytes:
    """Tokens are random and long, so a fast hash is enough."""
    return sha256(token.encode(errors="replace")).digest()


def _check(*names: str) -> None:
    for name in names:
        if not 0 < len(name) <= MAX_NAME_CHARACTERS or not name.isprintable() or name != name.strip():
            raise WtermError(
                f"{name!r} is no name: use 1 to {MAX_NAME_CHARACTERS} characters, with no space at either end."
            )


def issue_token(sql: Transaction, team: str, name: str) -> str:
    """A member has one token: a new one ends the old."""
    _check(team, name)
    token = f"wtt_{secrets.token_hex(32)}"
    sql.run(
        """INSERT INTO members (team, name, token) VALUES (?, ?, ?)
           ON CONFLICT (team, name) DO UPDATE SET token = excluded.token""",
        *(team, name, _hashed(token)),
    )
    return token


def find_member(sql: Transaction, team: str, name: str) -> Member:
    _check(team, name)
    for row in sql.run("SELECT id, team, name FROM members WHERE team = ? AND name = ?", team, name):
        return Member(*row)
    raise WtermError(f"The team {team} has no member {name}. `wterm team members` lists them.")


def revoke(sql: Transaction, member: Member) -> None:
    sql.run("UPDATE members SET token = NULL WHERE id = ?", member.id)


def roster(sql: Transaction) -> list[tuple[str, str, bool, int, int]]:
    """Each member's team and name, whether they have a token, and how many indexes and uploaded files."""
    rows = sql.run(
        """SELECT team, name, token IS NOT NULL, (SELECT count(*) FROM indexes WHERE member = members.id),
                  (SELECT count(*) FROM files WHERE member = members.id) FROM members ORDER BY team, name"""
    )
    return [(team, name, bool(active), indexes, files) for team, name, active, indexes, files in rows]


def compare_keys(sql: Transaction, team: str, fingerprint: bytes) -> tuple[list[str], list[str]]:
    """The members with a token who last synced with this key, and those who did with another."""
    rows = sql.run(
        """SELECT name, fingerprint = ? FROM members
           WHERE team = ? AND token IS NOT NULL AND fingerprint IS NOT NULL ORDER BY name""",
        *(fingerprint, team),
    )
    return [name for name, same in rows if same], [name for name, same in rows if not same]


def is_alone(sql: Transaction, member: Member) -> bool:
    latest = sql.run("SELECT space FROM indexes WHERE member = ? ORDER BY used DESC, id DESC LIMIT 1", member.id)
    theirs = sql.run(
        "SELECT DISTINCT space FROM indexes JOIN members ON members.id = member WHERE team = ? AND member != ?",
        *(member.team, member.id),
    )
    return bool(latest and theirs) and latest[0] not in theirs


def admit(sql: Transaction, token: str, requests_a_minute: int) -> Member:
    """Whose token this is. Requests are counted in the database, so that the limit holds across servers."""
    minute, second = divmod(int(time.time()), 60)
    rows = sql.run(
        """UPDATE members SET requests = CASE WHEN minute = ? THEN requests + 1 ELSE 1 END, minute = ?
           WHERE token = ? RETURNING id, team, name, requests""",
        *(minute, minute, _hashed(token)),
    )
    if not rows:
        raise Refusal(HTTPStatus.UNAUTHORIZED, "the token is unknown or revoked", {"www-authenticate": "Bearer"})
    if rows[0][3] > requests_a_minute:
        reason = f"over the limit of {requests_a_minute:,} requests a minute"
        raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, reason, {"retry-after": str(60 - second)})
    return Member(*rows[0][:3])
