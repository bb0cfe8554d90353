"""The changes that have been heard of and not yet indexed."""

from dataclasses import dataclass, field

from index.tree.scan import IGNORE_FILES


@dataclass
class Changes:
    """Paths from the root, of files or whole folders. The later news of a path cancels the earlier."""

    upserts: set[str] = field(default_factory=set)
    deletions: set[str] = field(default_factory=set)

    def __bool__(self) -> bool:
        return bool(self.upserts or self.deletions)

    def upsert(self, path: str) -> None:
        self.deletions.discard(path)
        self.upserts.add(path)
        self._follow_rules(path)

    def delete(self, path: str) -> None:
        self.upserts.discard(path)
        self.deletions.add(path)
        self._follow_rules(path)

    def rescan(self) -> None:
        self.upsert("")

    def extend(self, later: "Changes") -> None:
        self.upserts = self.upserts - later.deletions | later.upserts
        self.deletions = self.deletions - later.upserts | later.deletions

    def _follow_rules(self, path: str) -> None:
        folder, _, name = path.rpartition("/")
        if name in IGNORE_FILES or name == ".git":
            self.upsert(folder)
