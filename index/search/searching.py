"""One search, on one state of the index. The text that it returns is read from the files, and checked."""

import os
from hashlib import sha256
from pathlib import Path

import apsw

from index.fragments import Fragment, fragment_text
from index.graph import hooks as graph
from index.messages import Hit, Search
from index.search.candidates import gather
from index.search.features import describe
from index.search.matches import find_matches
from index.search.query import parse_query
from index.search.ranking import rank
from index.store.vectors import Vectors
from index.tree import scan


def search(
    db: apsw.Connection, root: Path, request: Search, query_vector: Vectors | None
) -> tuple[list[Hit], set[str]]:
    """The hits, and the files that were passed over because they no longer are as the index has them."""
    query = parse_query(request.query)
    if not query.terms:
        return [], set()
    matches = find_matches(db, query)
    found = gather(db, request, matches, query_vector)
    if not found.fragments:
        return [], set()
    hits: list[Hit] = []
    changed: set[str] = set()
    for place, score in rank(found, *describe(query, matches, found)):
        fragment, file = found.fragments[place], found.file_of[place]
        path, file_id = found.paths[file], int(found.file_ids[file])
        if path in changed or (content := _read(db, root, file_id, path, fragment)) is None:
            changed.add(path)
            continue
        symbol = graph.enclosing(db, file_id, fragment.start_line, fragment.end_line)
        hits.append(Hit(path, fragment.start_line, fragment.end_line, score, fragment_text(content), symbol))
        if len(hits) == request.k:
            break
    return hits, changed


def _read(db: apsw.Connection, root: Path, file_id: int, path: str, fragment: Fragment) -> bytes | None:
    stamp, content_hash = db.execute("SELECT stamp, hash FROM files WHERE id = ?", (file_id,)).get
    try:
        with scan.opened(root, path) as file:
            if scan.stamp_of(os.fstat(file.fileno())) != stamp:
                # Its times say nothing sure. The fragment may be intact and yet on other lines.
                if sha256(file.read(scan.MAX_FILE_BYTES + 1) or b"").digest() != content_hash:
                    return None
            content = os.pread(file.fileno(), fragment.end_byte - fragment.start_byte, fragment.start_byte)
    except OSError:
        return None
    return content if sha256(content).digest() == fragment.hash else None
