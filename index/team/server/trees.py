"""The server's side of the synced tree."""

from collections.abc import Iterable, Sequence
from http import HTTPStatus

from index.team.protocol import MAX_NODES
from index.team.server.database import Transaction, delete_named, marks
from index.team.server.refusal import Refusal
from index.team.tree import EMPTY, ROOT, branch_hash, parent_of


def children(sql: Transaction, tree: int, branches: Sequence[bytes]) -> dict[bytes, dict[bytes, bytes]]:
    found: dict[bytes, dict[bytes, bytes]] = {branch: {} for branch in branches}
    statement = f"SELECT parent, name, hash FROM nodes WHERE tree = ? AND parent IN {marks(branches)}"
    for parent, name, digest in sql.run(statement, tree, *branches):
        found[parent][name] = digest
    return found


def rehash(sql: Transaction, tree: int, buckets: Iterable[bytes], root: bytes) -> bytes:
    """Recompute the branches from these lowest ones up, and give the root's hash. No branch's comes from a client."""
    level = sorted(buckets)
    while level:
        below: dict[bytes, dict[bytes, bytes]] = {}
        for start in range(0, len(level), MAX_NODES):
            below |= children(sql, tree, level[start : start + MAX_NODES])
        if any(len(nodes) > MAX_NODES for nodes in below.values()):
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, f"a branch of the tree has over {MAX_NODES} children")
        if ROOT in below:
            return branch_hash(below[ROOT]) if below[ROOT] else EMPTY
        delete_named(sql, "nodes", tree, level)
        rows = [(tree, name, parent_of(name), branch_hash(nodes), None, None) for name, nodes in below.items() if nodes]
        sql.insert("nodes", rows)
        level = sorted({parent_of(name) for name in level})
    return root
