"""The changes of the working tree, or of a branch, as a review."""

import re
from pathlib import Path
from typing import NamedTuple

from agent.changes.disk import MAX_FILE_BYTES
from agent.changes.files import ProjectFiles
from agent.changes.renames import with_renames
from agent.protocol.changes import ChangeSet, EditError, FileChange
from agent.protocol.review import Finding, Review
from common.errors import WtermError
from common.git import Git, GitError
from common.project import git_root

MAX_FILES = 2000
MAX_BYTES = 50_000_000  # of each side
_RAW = ("-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=all")


class _Entry(NamedTuple):
    """As git lists it. A mode of 0 is a side with no file."""

    old_mode: int
    old_blob: str
    new_mode: int
    new_blob: str


def changes_to_review(project: ProjectFiles, base: str = "") -> Review:
    """What is not committed or, with a base, all since the work left that. `A...B` is B since it left A."""
    if git_root(root := project.root) != root:
        raise WtermError(f"{root} is not a git work tree, so it has no changes to review.")
    git = Git(root)
    start, *tip = re.split(r"\.\.\.?", base.strip(), maxsplit=1)
    end = _commit(git, tip[0] or "HEAD") if tip else ""
    origin = _fork_point(git, start or "HEAD", end or "HEAD") if start or tip else head_or_nothing(git)
    fields = git.names("diff-tree", "-r", *_RAW, origin, end) if end else git.names("diff-index", *_RAW, origin, "--")
    entries = {}
    for facts, name in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = facts[1:].split()
        entries[name] = _Entry(int(old_mode, 8), old_blob, int(new_mode, 8), new_blob)
    for name in [] if end else git.names("ls-files", "-z", "--others", "--exclude-standard"):
        if not name.endswith("/"):  # that is another repository
            entries.setdefault(name, _Entry(0, "", 0, ""))
    files, notes = _read(project, git, entries, from_disk=not end)
    title = f"Changes of {base}" if tip else f"Changes since {start}" if start else "Uncommitted changes"
    return Review(str(root), ChangeSet(title, tuple(sorted(with_renames(files), key=lambda one: one.path))), notes)


def _commit(git: Git, name: str) -> str:
    try:
        return git.line("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    except (GitError, ValueError):
        raise WtermError(f"{name!r} is no branch or commit of this repository.") from None


def _fork_point(git: Git, start: str, end: str) -> str:
    try:
        return git.line("merge-base", _commit(git, start), _commit(git, end))
    except GitError:
        raise WtermError(f"{start} and {end} have no commit in common.") from None


def head_or_nothing(git: Git) -> str:
    try:
        return _commit(git, "HEAD")
    except WtermError:
        return git.line("hash-object", "-t", "tree", "--stdin")


def _read(
    project: ProjectFiles, git: Git, entries: dict[str, _Entry], from_disk: bool
) -> tuple[list[FileChange], tuple[Finding, ...]]:
    ids = [one.old_blob for one in entries.values() if one.old_mode]
    ids += [one.new_blob for one in entries.values() if one.new_mode and not from_disk]
    blobs, budget = git.blobs(ids, MAX_FILE_BYTES, MAX_BYTES), MAX_BYTES
    files, notes = [], []
    for name, entry in entries.items():
        path = git.root / name
        try:
            before = blobs[entry.old_blob] if entry.old_mode else None
            if from_disk:
                after, mode = _on_disk(project, path, entry, budget)
            else:
                after, mode = blobs[entry.new_blob] if entry.new_mode else None, entry.new_mode
        except (KeyError, EditError, OSError):
            files.append(FileChange(str(path), b"", b""))
            notes.append(Finding("note", str(path), 0, "It differs, but is too large to show or cannot be read."))
            continue
        if from_disk and after and before and b"\r\n" in after and b"\r\n" not in before and _is_converted(git, name):
            after = after.replace(b"\r\n", b"\n")
        if (before, entry.old_mode) != (after, mode):
            budget -= len(after or b"")
            files.append(FileChange(str(path), before, after, mode_before=entry.old_mode, mode_after=mode))
        if len(files) > MAX_FILES:
            raise WtermError(f"Over {MAX_FILES:,} files differ. Ignore what is generated, or name a nearer base.")
    return files, tuple(notes)


def _on_disk(project: ProjectFiles, path: Path, entry: _Entry, budget: int) -> tuple[bytes | None, int]:
    is_there = project.resolve(path.parent) == path.parent and (project.is_link(path) or not project.is_dir(path))
    if not is_there or not (state := project.state(path)):
        return None, 0
    if len(state.content) > budget:
        raise EditError("over the limit")
    own_mode = 0o120000 if state.is_link else 0o100755 if state.mode & 0o100 else 0o100644
    return state.content, entry.new_mode or own_mode


def _is_converted(git: Git, name: str) -> bool:
    """Whether git would store the file with other line endings than it has on disk."""
    return git.line("hash-object", "--", name) != git.line("hash-object", "--no-filters", "--", name)
