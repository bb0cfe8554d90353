"""Brings the index into line with the files, at a cost in proportion to what changed."""

from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from itertools import chain, islice
from pathlib import Path

import apsw

from common.left_out import Reason
from common.listing import ancestors
from index.fragments.components import component_kind
from index.fragments.languages import language_of
from index.indexer.workers import Workers
from index.store import files, vectors
from index.store.analysis import AnalysisJob, Batch
from index.store.database import Store, totals
from index.tree import scan
from index.tree.changes import Changes
from index.tree.merkle import rehash_above
from index.tree.watcher import Watcher

# Parsing takes most of the time. An update larger than this is made searchable first, as drafts, and parsed after.
DRAFT_BYTES = 8_000_000
_BYTES_A_FILE = 1_000  # what a file costs however small it is

Progress = Callable[[int, int], None]


class Updater:
    """`update` and `parse_drafts` block, and may run at the same time."""

    def __init__(self, root: Path, store: Store, workers: Workers) -> None:
        self._root, self._store, self._workers = root, store, workers
        self._listing = scan.index_listing(root)
        self.left_out: dict[str, Reason] = {}  # listed but not indexed; replaced whole, as other threads read it

    def is_behind_git(self) -> bool:
        """Whether there is news that no watcher gives. Not while `update` runs."""
        return self._listing.is_stale()

    def update(self, changes: Changes, limit: int, watcher: Watcher | None, progress: Progress) -> None:
        """Apply the changes in one transaction. The disk has the last word on each path, whatever the news was."""
        for folder in self._listing.refresh():
            changes.upsert(folder)  # among the changes, which are tried again if this fails
        listing, gone, left_out = self._differences(changes.upserts | changes.deletions, limit, watcher)
        if gone or listing:
            with self._store.writing() as db:
                jobs = _drafted_if_many(self._jobs(db, sorted(listing), gone, left_out, progress))
                written = self._write(db, self._workers.analyse(jobs), replacing=totals(db).files > 0)
                files.remove(db, gone)
                rehash_above(db, written + gone)
                vectors.compact(db)
        self.left_out = left_out

    def parse_drafts(self, progress: Callable[[], None]) -> list[str]:
        """Replace drafts with parsed files, committing as it goes. Gives the paths that have changed since."""
        with self._store.reading() as db:
            drafts = dict(db.execute("SELECT path, hash FROM files WHERE is_draft ORDER BY id"))
        changed: list[str] = []

        def jobs() -> Iterator[AnalysisJob]:
            for path, content_hash in drafts.items():
                content = scan.read(self._root, path)
                if content and sha256(content.source).digest() == content_hash:
                    yield AnalysisJob(path, content, content_hash)
                else:
                    changed.append(path)

        batches = self._workers.analyse(jobs())
        while batch := list(chain.from_iterable(islice(batches, 5))):
            with self._store.writing() as db:
                sql = "SELECT 1 FROM files WHERE path = ? AND hash = ? AND is_draft"
                current = [(job, result) for job, result in batch if db.execute(sql, (job.path, job.hash)).get]
                rehash_above(db, self._write(db, [current], replacing=True))
            progress()
        with self._store.writing() as db:  # every search would step over the words of the drafts
            db.execute("INSERT INTO words (words) VALUES ('optimize')")
        return changed

    def _differences(
        self, reported: set[str], limit: int, watcher: Watcher | None
    ) -> tuple[dict[str, int], list[str], dict[str, Reason]]:
        """The files that may be new or changed, those that are gone, and all that are left out so far."""
        outermost = {place for place in reported if reported.isdisjoint(ancestors(place))}
        places = set(filter(scan.is_text, outermost))
        with self._store.reading() as db:
            # A file that is in the index is not ignored, so saving it needs no walk. But where a watcher
            # cannot tell a rename from a save, only a walk shows that `A.py` is now `a.py`.
            saved = {
                place: stamp
                for place in (places if watcher and watcher.is_prompt else ())
                if files.known(db, place) and (stamp := scan.stamp_at(self._root, place))
            }
            if watcher:
                watcher.forget_under(places)
            scanned = scan.scan(self._listing, outermost - saved.keys(), limit, watcher.watch if watcher else None)
            listing = saved | scanned.stamps
            count, gone = totals(db).files + len(listing), []
            for path, stamp in chain.from_iterable(files.stamps_at(db, place) for place in places):
                count -= 1
                if path not in listing:
                    gone.append(path)
                elif listing[path] == stamp and path not in reported:
                    del listing[path]
        if count > limit:
            raise scan.TooManyFiles(self._root, limit)
        left_out = {path: why for path, why in self.left_out.items() if outermost.isdisjoint([path, *ancestors(path)])}
        return listing, gone, left_out | {path: why for path, why in scanned.left_out.items() if _is_missed(path, why)}

    def _jobs(
        self, db: apsw.Connection, paths: list[str], gone: list[str], left_out: dict[str, Reason], progress: Progress
    ) -> Iterator[AnalysisJob]:
        """A job for each file whose content is new. Adds to `gone` and `left_out` those that cannot be read as text."""
        for done, path in enumerate(paths):
            progress(done, len(paths))
            content, known = scan.read(self._root, path), files.known(db, path)
            if content is None:
                gone += [path] if known else []
                if _is_missed(path, why := scan.why_unread(self._root, path)):
                    left_out[path] = why
            elif (content_hash := sha256(content.source).digest()) != (known and known.hash):
                yield AnalysisJob(path, content, content_hash)
            else:
                db.execute("UPDATE files SET mtime_ns = ?, stamp = ? WHERE path = ?", (*content[1:], path))

    def _write(self, db: apsw.Connection, batches: Iterable[Batch], replacing: bool) -> list[str]:
        written = []
        for batch in batches:
            paths = [job.path for job, _ in batch]
            if replacing:
                files.remove(db, paths)
            files.add(db, batch)
            written += paths
        return written


def _is_missed(path: str, reason: Reason) -> bool:
    """Nobody looks for text in a picture."""
    return reason != Reason.BINARY or bool(language_of(path) or component_kind(path))


def _drafted_if_many(jobs: Iterator[AnalysisJob]) -> Iterator[AnalysisJob]:
    """Judged by the text that is new: a scan also lists binaries, and files of which only the times have moved."""
    first, size = [], 0
    for job in jobs:
        first.append(job)
        if (size := size + len(job.content.source) + _BYTES_A_FILE) > DRAFT_BYTES:
            return (job._replace(is_draft=True) for job in chain(first, jobs))
    return iter(first)
