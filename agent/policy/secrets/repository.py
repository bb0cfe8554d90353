"""What git knows of secrets: which values are committed in ordinary files, and what secret files once held."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from agent.policy.secrets.files import MAX_FILE_BYTES
from agent.policy.secrets.shapes import key_lines_in
from agent.policy.secrets.values import Value, values_in_file
from agent.policy.trust import SETTINGS_FILES
from common.git import Git, GitError
from common.secret_files import is_secret

MAX_COMMITS = 2_000  # the latest; the past of a file that is named is read whole
MAX_PAST_BYTES = 10_000_000

_FILES_FOR_EACH = 20
_GREP = ("grep", "-FIz", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules")
_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules")
_LOG = ("log", "--all", "--reflog", "--diff-merges=first-parent", "--root", "--format=", "--no-show-signature", *_RAW)


class Repository:
    """Where git fails, nothing counts as committed, so more is masked."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._head = ""
        self._committed: dict[str, bool] = {}
        self._tips: set[str] = set()
        self._files: set[str] = set()
        self._blobs: set[str] = set()
        self._knows_recent = False

    def may_have_changed(self) -> None:
        self._knows_recent = False

    @cached_property
    def _git(self) -> Git:
        return Git(self._root)

    def _names(self, *words: str) -> list[str]:
        with suppress(GitError):
            return self._git.names(*words) if os.path.lexists(self._root / ".git") else []
        return []

    def _line(self, *words: str) -> str:
        with suppress(GitError):
            return self._git.line(*words) if os.path.lexists(self._root / ".git") else ""
        return ""

    def committed(self, texts: Collection[str]) -> set[str]:
        """Those that occur in an ordinary file, or in its name. To paste a secret into a file does not publish it."""
        if not all(map(self._committed.get, texts)):
            head = self._line("rev-parse", "--verify", "--quiet", "HEAD")
            if head != self._head:
                self._head, self._committed = head, {text: True for text, found in self._committed.items() if found}
            if wanted := [text for text in texts if text not in self._committed]:
                found = self._search(wanted)
                self._committed |= {text: text in found for text in wanted}
        return {text for text in texts if self._committed[text]}

    def _search(self, texts: list[str]) -> str:
        """The files on disk come first, only because unpacking a whole commit takes several times as long."""
        found = self._names(*(("ls-tree", "-rz", "--name-only", self._head) if self._head else ("ls-files", "-z")))
        on_disk = self._matches(texts) if found else {}
        if files := {name for names in on_disk.values() for name in sorted(names)[:_FILES_FOR_EACH]}:
            found += self._matches(texts, self._head or "--cached", "--", *files)
        return "\n".join(found)

    def _matches(self, texts: list[str], *where: str) -> dict[str, set[str]]:
        """The ordinary files that each text occurs in."""
        files = defaultdict(set)
        with suppress(GitError):  # also for no match
            # Through a pipe, since other users can read a program's arguments.
            feed = "\n".join(text for text in texts if "\0" not in text).encode(errors="replace")
            for line in set(os.fsdecode(self._git.run(*_GREP, "-o", "-f", "-", *where, feed=feed)).split("\n")):
                place, _, match = line.partition("\0")
                name = place.removeprefix(f"{self._head}:")
                if match and not is_secret(name) and name not in SETTINGS_FILES:
                    files[match].add(name)
        return files

    def past_values(self, files: Collection[str]) -> Iterator[Value]:
        """From versions of secret files that git could print and the disk no longer has. Each is given once."""
        fields = [] if self._knows_recent else self._recent_changes()
        if files := {name for name in files if not name.startswith(("/", "..", "~"))} - self._files:
            fields += self._names(*_LOG, "--full-history", "--", *files)
            self._files.update(files)
        secret = set(filter(is_secret, set(fields[1::2])))
        changes = ((facts.split(), name) for facts, name in zip(fields[::2], fields[1::2], strict=False))
        names = {blob: name for facts, name in changes if name in secret for blob in facts[2:4]}
        if wanted := names.keys() - self._blobs:
            self._blobs |= wanted
            with suppress(GitError):
                for blob, content in self._git.blobs(wanted, MAX_FILE_BYTES, MAX_PAST_BYTES).items():
                    yield from values_in_file(names[blob], content, is_secret=True)

    def _recent_changes(self) -> list[str]:
        fields = [*self._names("diff-files", *_RAW), *self._names("diff-index", "--cached", *_RAW, "HEAD", "--")]
        tips = set(self._line("rev-parse", "--all", "HEAD").split())
        if tips - self._tips:
            seen = [f"^{tip}" for tip in sorted(self._tips)[:1000]]
            fields += self._names(*_LOG, f"--max-count={MAX_COMMITS}", "--ignore-missing", *seen, "--")
        self._tips, self._knows_recent = tips, True
        return fields

    def key_lines(self) -> Iterator[str]:
        """Of the private keys in files of any name."""
        names = []
        with suppress(GitError):
            names = self._git.names(*_GREP, "-l", "--no-index", "--exclude-standard", "PRIVATE KEY")
        for name in names:
            with suppress(OSError), (self._root / name).open("rb") as file:
                text = file.read(MAX_FILE_BYTES).decode(errors="replace")
                yield from (text[start:end] for start, end in key_lines_in(text))
