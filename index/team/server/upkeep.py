"""Removing what is old, or one member's."""

from collections import defaultdict

from index.team.server import trees
from index.team.server.database import Transaction
from index.team.server.members import Member
from index.team.tree import EMPTY

DAY = 86_400


def expire(sql: Transaction, now: int, keep_days: int) -> None:
    """Drop indexes long unused, the proofs of syncs that never ended, and files that no index has any more."""
    sql.exclude_upkeep(alone=True)
    sql.run("DELETE FROM indexes WHERE used < ?", now - keep_days * DAY)
    sql.run("DELETE FROM drafts WHERE tree IN (SELECT id FROM indexes WHERE drafted > 0 AND used < ?)", now - DAY)
    sql.run("UPDATE indexes SET sync = sync + 1, drafted = 0, base = NULL WHERE drafted > 0 AND used < ?", now - DAY)
    sql.run(
        """DELETE FROM files WHERE uploaded < ?
           AND NOT EXISTS (SELECT 1 FROM nodes WHERE nodes.digest = files.digest)
           AND NOT EXISTS (SELECT 1 FROM drafts WHERE drafts.digest = files.digest)""",
        now - DAY,
    )


def purge(sql: Transaction, member: Member) -> tuple[int, int]:
    """Remove a member's indexes and every vector that they uploaded. Gives how many indexes and files that was."""
    sql.exclude_upkeep(alone=True)
    indexes = sql.run("DELETE FROM indexes WHERE member = ? RETURNING 1", member.id)
    # Others' trees lose those files. Their roots then differ, so their next sync supplies them.
    lost: dict[int, list[bytes]] = defaultdict(list)
    statement = "DELETE FROM nodes WHERE digest IN (SELECT digest FROM files WHERE member = ?) RETURNING tree, parent"
    for tree, parent in sql.run(statement, member.id):
        lost[tree].append(parent)
    for tree, parents in lost.items():
        root = trees.rehash(sql, tree, set(parents), EMPTY)
        sql.run(
            "UPDATE indexes SET root = ?, leaves = leaves - ?, sync = sync + 1 WHERE id = ?", root, len(parents), tree
        )
    return len(indexes), len(sql.run("DELETE FROM files WHERE member = ? RETURNING 1", member.id))
