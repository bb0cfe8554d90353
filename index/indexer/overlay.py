"""Answers as if a draft's files were in the index. They go in within a transaction that is then rolled back.

So the ranking is that of any search, the cost is in proportion to the draft, and no other client ever sees them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import apsw

from common.listing import Listing
from index.embedding.backfill import Backfill
from index.fragments.splitter import fragment_text
from index.indexer.workers import Workers
from index.overlay import Overlay
from index.store import files, vectors
from index.store.analysis import Analysis, AnalysisJob, Batch
from index.store.database import Store
from index.tree import scan

MAX_FILES = 20_000
MAX_EMBEDDED = 64  # new texts at each search; the others go by their words until the next


class Overlaid(NamedTuple):
    db: apsw.Connection
    root: Path  # from which its files are read
    fragments: list[int]  # the draft's own


class Overlays:
    def __init__(self, root: Path, store: Store, workers: Workers) -> None:
        self._root, self._store, self._workers = root, store, workers
        self._analysed: dict[tuple[str, bytes], Analysis] = {}

    @contextmanager
    def applied(self, overlay: Overlay, backfill: Backfill | None = None) -> Iterator[Overlaid]:
        """Blocks."""
        root = Path(f"{overlay.prefix}{self._root}")
        listing = scan.index_listing(self._root, partial(Listing, mounts=(overlay.prefix,)))
        folders = listing.walk(overlay.paths)
        listed = scan.scan_folders(self._root, folders, MAX_FILES, lambda path: Path(overlay.prefix + path).lstat())
        batch = self._analyse(root, [path for path in overlay.paths if path in listed.stamps])
        texts = {
            fragment.hash: fragment_text(job.content.source[fragment.start_byte : fragment.end_byte])
            for job, analysis in batch
            for fragment in analysis.fragments
        }
        packed = backfill.vectors_of(texts, MAX_EMBEDDED) if backfill else {}
        with self._store.trying() as db:
            files.remove(db, overlay.paths)
            files.add(db, batch)
            firsts = [files.id_range(known.id)[0] for job, _ in batch if (known := files.known(db, job.path))]
            hashes = {
                number: fragment.hash
                for first, (_, analysis) in zip(firsts, batch, strict=True)
                for number, fragment in enumerate(analysis.fragments, first)
            }
            if backfill:
                found = {number: packed[digest] for number, digest in hashes.items() if digest in packed}
                vectors.add(db, backfill.embedder.identity, found)
            yield Overlaid(db, root, list(hashes))

    def _analyse(self, root: Path, paths: list[str]) -> Batch:
        contents = ((path, scan.read(root, path)) for path in paths)
        jobs = [AnalysisJob(path, content, sha256(content.source).digest()) for path, content in contents if content]
        known = self._analysed if len(self._analysed) < MAX_FILES // 10 else {}
        new = self._workers.analyse(job for job in jobs if (job.path, job.hash) not in known)
        self._analysed = known = known | {(job.path, job.hash): analysis for batch in new for job, analysis in batch}
        return [(job, known[job.path, job.hash]) for job in jobs]
