"""The files of a project: those that git tracks or would offer to, less those that `.ignore` names."""

import os
import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from common.ignore_rules import Rank, Rules
from common.project import git_root
from common.repository import GitTracking, read_rules
from common.secret_files import is_secret
from common.stamps import Stamps, is_settled, stamp_of

IGNORE_FILES = {".gitignore": Rank.GIT, ".ignore": Rank.IGNORE}
NEVER_LISTED = frozenset({".git", ".hg", ".jj", ".svn"})
DEPENDENCIES = frozenset({"node_modules", "__pycache__"})


@dataclass
class Folder:
    """The names in one folder. FIFOs, sockets and devices are in none of the lists."""

    prefix: str  # its full path, and a slash
    files: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)  # which are never followed
    folders: list[str] = field(default_factory=list)
    ignored_files: list[str] = field(default_factory=list)
    ignored_folders: list[str] = field(default_factory=list)
    is_readable: bool = True

    @cached_property
    def secrets(self) -> list[str]:
        """Only under a dot folder can an ordinary name be secret for its place alone. Names are quicker to judge."""
        if "/." in self.prefix or is_secret(f"{self.prefix}file"):
            return [name for name in self.files if is_secret(self.prefix + name)]
        return list(filter(is_secret, self.files))


class _Scope(NamedTuple):
    """What a folder is judged by."""

    rules: Rules
    repository: GitTracking


class _Visit(NamedTuple):
    folder: Folder
    scopes: dict[str, _Scope | None]  # of its listed subfolders, by their prefixes
    ignores_all: bool = False
    ignore_files: tuple[tuple[str, bytes], ...] = ()

    def has_its_rules(self, mount: str) -> bool:
        """Editing an ignore file leaves its folder's stamp as it was."""
        files = self.ignore_files
        return not files or all(read_rules(Path(mount + self.folder.prefix, name)) == text for name, text in files)


class Listing:
    """Walks block, and one may run at a time. One that is kept must be given `refresh` before it walks again."""

    def __init__(
        self,
        root: Path,
        *,
        own_files: Sequence[str] = (),
        skipping: Collection[str] = (),
        remembers: bool = False,
        mounts: Sequence[str] = ("",),
    ) -> None:
        """One that `remembers` reads again only the folders that have changed.

        `own_files` are more ignore files, which outrank the others. `skipping` are names or full paths never to list.
        For an overlay, `mounts` are what to put before a path to reach it and then each layer under it.
        """
        self.root, self.prefix = root, prefix_of(root)
        self._mounts = mounts
        self._own_files, self._ignore_files = own_files, IGNORE_FILES | dict.fromkeys(own_files, Rank.OWN)
        self._skipped, self._remembers = NEVER_LISTED.union(skipping), remembers
        self._skipped_paths = [path.rpartition("/") for path in skipping if "/" in path]
        self._visits: dict[str, tuple[int, _Scope | None, _Visit]] = {}
        self._repositories: dict[tuple[Path, bool], GitTracking] = {}
        self._no_rules, self._above = Rules(), Stamps()
        self._start: _Scope | None = None

    def walk(self, places: Collection[str] = ("",), before: Callable[[str], None] | None = None) -> Iterator[Folder]:
        """What is at or under these paths from the root, the shallowest first.

        `before` is given each folder's path from the root before it is read, those on the way included.
        """
        wanted: dict[str, set[str]] = defaultdict(set)
        for place in places:
            for above in ancestors(place):
                wanted[above].add(place.removeprefix(f"{above}/").partition("/")[0])
        pending = deque[tuple[str, _Scope | None]]([(self.prefix, self._root_scope())] if places else [])
        whole = [pending.pop()] if "" in places else []
        while pending:  # the folders on the way
            prefix, scope = pending.popleft()
            stem = prefix.removeprefix(self.prefix)
            if before:
                before(stem[:-1])
            visit, names = self._visit(prefix, scope), wanted[stem[:-1]]
            yield _only(visit.folder, {name for name in names if stem + name in places})
            for name in names:
                if (inner := f"{prefix}{name}/") in visit.scopes:
                    (whole if stem + name in places else pending).append((inner, visit.scopes[inner]))
        yield from self._descend(whole, before)

    def named(self, folder: Path) -> Iterator[Folder]:
        """What is in a folder that someone asked for, in the project or not. Of an ignored one, that is everything."""
        if folder == self.root:
            return self.walk()
        is_inside, prefix = folder.is_relative_to(self.root), prefix_of(folder)
        listing = self
        if not is_inside:
            listing = Listing(folder, own_files=self._own_files, skipping=self._skipped, mounts=self._mounts)
        if listing.ignores(folder):
            return listing._descend([(prefix, None)])
        place = folder.relative_to(self.root).as_posix() if is_inside else ""
        return (one for one in listing.walk([place]) if one.prefix.startswith(prefix))

    def ignores(self, folder: Path) -> bool:
        """Whether the rules are against a folder of the project, or against all that is in it."""
        names, prefix = folder.relative_to(self.root).parts, self.prefix
        visit = self._visit(prefix, self._root_scope())
        for name in names:
            if (prefix := f"{prefix}{name}/") not in visit.scopes:
                return True
            visit = self._visit(prefix, visit.scopes[prefix])
        has_ignored = False
        for inner in () if visit.ignores_all else self.walk(["/".join(names)]):
            if inner.files:
                return False
            has_ignored |= bool(inner.ignored_files or inner.ignored_folders)
        return visit.ignores_all or has_ignored

    def paths(self) -> Iterator[str]:
        """Each file and link, from the root."""
        for folder in self.walk():
            stem = folder.prefix.removeprefix(self.prefix)
            yield from (stem + name for name in (*folder.files, *folder.links))

    def is_stale(self) -> bool:
        """Whether `refresh` has work to do. It costs a few calls of `stat`."""
        return self._above.have_changed() or any(one.is_stale() for one in self._repositories.values())

    def refresh(self) -> set[str]:
        """Catch up with git's index, its settings and the ignore files that lie outside the project's folders.

        Gives the folders, from the root, whose listing may differ for it.
        """
        changed = {f"{path}/" for one in self._repositories.values() for path in one.refresh()}
        for key in [(top, True) for top, is_tree in self._repositories if is_tree and not (top / ".git").exists()]:
            changed.add(f"{self._repositories.pop(key).top}/")
        for prefix in changed:
            self._visits.pop(prefix, None)
        if self._above.have_changed() or any(map(self.prefix.startswith, changed)):
            self._start = None
            return {""}
        return {prefix[len(self.prefix) : -1] for prefix in changed if prefix.startswith(self.prefix)}

    def _root_scope(self) -> _Scope:
        if self._start is None:
            names = (*self._ignore_files, ".git/config")
            self._above = Stamps(*(folder / name for folder in self.root.parents for name in names))
            self._start = self._in_work_tree() or self._entering(self._no_rules, self.root, is_work_tree=False)
        return self._start

    def _in_work_tree(self) -> _Scope | None:
        """None if there is none, or if it ignores the root, which then is a project of its own."""
        if not (top := git_root(self.root)):
            return None
        rules, repository = self._no_rules, self._repository(top, is_work_tree=True)
        for folder in reversed(self.root.parents):
            if folder == top:
                rules = self._entering(rules, top, is_work_tree=True).rules
            for name, rank in self._ignore_files.items():
                if rank != Rank.GIT or folder.is_relative_to(top):
                    rules = rules.plus(read_rules(folder / name), rank)
            name = self.root.relative_to(folder).parts[0]
            is_ignored = folder.is_relative_to(top) and rules.ignoring([name], are_folders=True)
            if is_ignored and not repository.tracks(str(self.root)):
                return None
            rules = rules.inside(name)
        return _Scope(rules, repository)

    def _repository(self, top: Path, is_work_tree: bool) -> GitTracking:
        if (top, is_work_tree) not in self._repositories:
            self._repositories[top, is_work_tree] = GitTracking(top, is_work_tree)
        return self._repositories[top, is_work_tree]

    def _entering(self, rules: Rules, top: Path, is_work_tree: bool) -> _Scope:
        repository = self._repository(top, is_work_tree)
        rules = rules.for_repository(repository.ignores_case)
        for content in repository.rules:
            rules = rules.plus(content, Rank.GIT)
        return _Scope(rules, repository)

    def _descend(
        self, folders: list[tuple[str, _Scope | None]], before: Callable[[str], None] | None = None
    ) -> Iterator[Folder]:
        """With no scope, no rule holds."""
        pending = deque(folders)
        while pending:
            prefix, scope = pending.popleft()
            if before:
                before(prefix[len(self.prefix) : -1])
            visit = self._visit(prefix, scope)
            yield visit.folder
            pending.extend(visit.scopes.items())

    def _visit(self, prefix: str, scope: _Scope | None) -> _Visit:
        mount = self._mounts[0]
        try:
            if not self._remembers:
                return self._read(prefix, scope)
            now, statuses = time.time_ns(), self._statuses(prefix)
            stamp, known_scope, visit = self._visits.get(prefix) or (0, None, None)
            if visit and stamp == sum(map(stamp_of, statuses)) and known_scope == scope and visit.has_its_rules(mount):
                return visit
            visit = self._read(prefix, scope)
        except OSError as error:
            return _Visit(Folder(prefix, is_readable=isinstance(error, FileNotFoundError | NotADirectoryError)), {})
        if all(is_settled(status, now) for status in statuses):
            self._visits[prefix] = sum(map(stamp_of, statuses)), scope, visit
        return visit

    def _statuses(self, prefix: str) -> list[os.stat_result]:
        """An overlay's folder keeps its times when one under it changes."""
        statuses = [os.stat(self._mounts[0] + prefix)]  # noqa: PTH116 (a Path for each folder is slow)
        for mount in self._mounts[1:]:
            with suppress(OSError):
                statuses.append(os.stat(mount + prefix))  # noqa: PTH116
        return statuses

    def _read(self, prefix: str, scope: _Scope | None) -> _Visit:
        files, links, folders = _entries(self._mounts[0] + prefix)
        names, folder = {*files, *links, *folders}, Folder(prefix, files, links, folders)
        ignored = names & self._skipped
        if self._skipped_paths:
            ignored.update(name for above, _, name in self._skipped_paths if f"{above}/" == prefix)
        if scope is None:
            _set_aside(folder, ignored)
            return _Visit(folder, {f"{prefix}{name}/": None for name in folder.folders})
        rules, repository = self._entering(scope.rules, Path(prefix), is_work_tree=True) if ".git" in names else scope
        ignore_files = {}
        for name, rank in self._ignore_files.items():
            if name in names:
                ignore_files[name] = read_rules(Path(self._mounts[0] + prefix, name))
                rules = rules.plus(ignore_files[name], rank)
        by_rule = rules.ignoring(files + links, are_folders=False) | rules.ignoring(folders, are_folders=True)
        for name, rank in by_rule.items():
            if name not in ignored and (rank >= Rank.IGNORE or not repository.tracks(prefix + name)):
                ignored.add(name)
        _set_aside(folder, ignored)
        scopes: dict[str, _Scope | None] = {}
        for name in folder.folders:  # one that a rule names is here only for the files that git tracks in it
            inner = rules.inside(name).plus(b"*", Rank.GIT_FOLDER) if name in by_rule else rules.inside(name)
            is_same = inner is scope.rules and repository is scope.repository
            scopes[f"{prefix}{name}/"] = scope if is_same else _Scope(inner, repository)
        return _Visit(folder, scopes, rules.ignore_any_name, tuple(ignore_files.items()))


def prefix_of(folder: Path) -> str:
    return f"{str(folder).rstrip('/')}/"


def ancestors(path: str) -> Iterator[str]:
    """The folders above a path, nearest first, ending with the root's empty path."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def _entries(prefix: str) -> tuple[list[str], list[str], list[str]]:
    """Files, links and folders."""
    files, links, folders = [], [], []
    with os.scandir(prefix) as entries:
        for entry in entries:
            if entry.is_file(follow_symlinks=False):
                files.append(entry.name)
            elif entry.is_symlink():
                links.append(entry.name)
            elif entry.is_dir():
                folders.append(entry.name)
    return files, links, folders


def _set_aside(folder: Folder, ignored: set[str]) -> None:
    if ignored:
        folder.ignored_files = list(ignored.intersection(folder.files))
        folder.ignored_folders = list(ignored.intersection(folder.folders))
        for names in (folder.files, folder.links, folder.folders):
            names[:] = (name for name in names if name not in ignored)


def _only(folder: Folder, names: set[str]) -> Folder:
    files, links = (list(names.intersection(kind)) for kind in (folder.files, folder.links))
    return Folder(folder.prefix, files, links)
