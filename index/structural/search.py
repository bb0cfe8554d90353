"""Runs a pattern, or a rewrite, over the files under a path."""

import os
import stat
import threading
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol

from common.errors import WtermError
from common.left_out import Reason, describe_left_out
from common.listing import Listing
from index.fragments.components import GRAMMARS, KINDS, Scripts, component_kind, scripts_of
from index.fragments.languages import (
    embedded_language_of,
    family_of,
    garbled_words,
    is_too_deep,
    language_named,
    language_of,
)
from index.structural.matcher import PatternMatch, find_matches, may_match
from index.structural.patterns import Pattern, PatternError, compile_pattern
from index.structural.protocol import StructuralHit
from index.structural.rewriter import compile_template, rewrite
from index.structural.soundness import new_error_line
from index.structural.trees import Trees
from index.tree.scan import MAX_FILE_BYTES, index_listing, scan_folders

MAX_FILES = 500_000
MAX_TEXT_BYTES = 10_000
WORKERS = min(os.cpu_count() or 1, 8)


class FileRewrite(NamedTuple):
    path: Path
    before: bytes
    after: bytes
    places: list[StructuralHit]
    lost_comments: int


class SourceFiles(Protocol):
    """A project's files, on the disk or in another view of it."""

    root: Path

    def listing(self, folder: Path, skipping: Collection[str], *, own_files: Sequence[str]) -> Listing: ...

    def stat(self, path: Path) -> os.stat_result: ...

    def open(self, path: Path) -> BinaryIO: ...


class StructuralSearch:
    """A pattern in a language, and the files to try it on. With no language, every one in which it parses."""

    def __init__(
        self, project: SourceFiles, place: Path, pattern: str, language: str | None, stop: threading.Event | None = None
    ) -> None:
        self._project, self._root, self._stop = project, project.root, stop or threading.Event()
        self._left_out: dict[Path | str, Reason] = {}
        self._unparsable: list[Path] = []  # templates and notebooks that hold the language
        kind = component_kind(f".{language.strip()}") if language else None
        wanted = kind or (language_named(language) if language is not None else None)
        self.files = self._files(place, wanted)
        self._patterns = {wanted: compile_pattern(pattern, wanted)} if wanted and not kind else {}
        grammars = {one for _, own in self.files for one in (GRAMMARS if own in KINDS else [own])}
        errors = []
        for grammar in sorted(grammars - self._patterns.keys()):
            try:
                self._patterns[grammar] = compile_pattern(pattern, grammar)
            except PatternError as error:
                errors.append(error)
        if errors and not self._patterns:
            raise errors[0]
        has_scripts = not self._patterns.keys().isdisjoint(GRAMMARS)
        self.files = [
            (path, own) for path, own in self.files if own in self._patterns or (own in KINDS and has_scripts)
        ]

    @property
    def left_out(self) -> str:
        """A line on the files that the search did not cover, or nothing. Ask once it has run."""
        return describe_left_out({self._label(path): reason for path, reason in self._left_out.items()})

    def matches(self) -> Iterator[StructuralHit]:
        for path, trees, matches in self._matched():
            yield from self._describe(path, trees, matches)

    def rewrites(self, replacement: str) -> list[FileRewrite]:
        """What each file would become. Raises PatternError if any would gain a syntax error."""
        templates = {grammar: compile_template(replacement, pattern) for grammar, pattern in self._patterns.items()}
        rewrites = []
        for path, trees, matches in self._matched():
            after, places, lost_comments = rewrite(trees, matches, templates[trees.language])
            if after != trees.source:
                if line := new_error_line(trees, after):
                    text = b"".join(after.split(b"\n")[line - 1 : line]).strip()[:200].decode(errors="replace")
                    raise PatternError(
                        f"Refused, as the rewrite would add a syntax error at {self._label(path)}:{line}: {text}"
                    )
                rewrites.append(
                    FileRewrite(path, trees.source, after, self._describe(path, trees, places), lost_comments)
                )
        return rewrites

    def _files(self, place: Path, wanted: str | None) -> list[tuple[Path, str]]:
        """Each with its grammar, or its kind of component."""
        try:
            found = self._project.stat(place)
        except OSError:
            raise WtermError(f"{place} does not exist.") from None
        if stat.S_ISREG(found.st_mode):
            if found.st_size > MAX_FILE_BYTES:
                raise WtermError(f"{place.name} is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
            if not (grammar := _grammar_for(place.name, wanted) or wanted):
                raise WtermError(f"Name the language of {place.name}.")
            return [(place, grammar)]
        if not stat.S_ISDIR(found.st_mode):
            raise WtermError(f"{place} is no file or folder.")
        folders = index_listing(self._root, self._project.listing).named(place)
        paths, left_out = scan_folders(self._root, folders, MAX_FILES, lambda path: self._project.stat(Path(path)))
        self._left_out |= {path: why for path, why in left_out.items() if path[-1] == "/" or _grammar_for(path, wanted)}
        for path in paths:
            if (held := embedded_language_of(path)) and (wanted is None or family_of(wanted) == held):
                self._unparsable.append(self._root / path)
        return [(self._root / path, grammar) for path in sorted(paths) if (grammar := _grammar_for(path, wanted))]

    def _matched(self) -> Iterator[tuple[Path, Trees, list[PatternMatch]]]:
        for path, trees in self._parsed():
            pattern = self._patterns[trees.language]
            if trees.root.has_error and _is_garbled(pattern, trees):
                self._left_out[path] = Reason.PARTLY_PARSED
            if matches := find_matches(pattern, trees):
                yield path, trees, matches
        for path in self._unparsable:
            source = self._read(path)
            if isinstance(source, bytes) and any(may_match(pattern, source) for pattern in self._patterns.values()):
                self._left_out[path] = Reason.NO_GRAMMAR

    def _parsed(self) -> Iterator[tuple[Path, Trees]]:
        """Parsing releases the GIL, so it runs ahead in threads, but never so far that trees pile up."""
        with ThreadPoolExecutor(WORKERS) as pool:
            running: deque[tuple[Path, Future[Trees]]] = deque()
            for path, grammar in self.files:
                if self._stop.is_set():
                    raise WtermError("The search was cancelled.")
                if parsable := self._parsable(path, grammar):
                    running.append((path, pool.submit(Trees, *parsable)))
                if len(running) > 4 * WORKERS:
                    first, parsing = running.popleft()
                    yield first, parsing.result()
            yield from ((path, parsing.result()) for path, parsing in running)

    def _parsable(self, path: Path, grammar: str) -> tuple[str, bytes, Scripts | None] | None:
        """None for a file that cannot match, or that is left out."""
        if isinstance(source := self._read(path), Reason):
            self._left_out[path] = source
            return None
        is_component = grammar in KINDS
        patterns = [self._patterns[one] for one in (GRAMMARS if is_component else [grammar]) if one in self._patterns]
        if not any(may_match(pattern, source) for pattern in patterns):
            return None
        if is_too_deep(grammar, source):
            self._left_out[path] = Reason.TOO_DEEP
            return None
        if not is_component:
            return grammar, source, None
        scripts = scripts_of(grammar, source)
        if scripts.foreign and may_match(patterns[0], scripts.foreign):
            self._left_out[path] = Reason.PARTLY_PARSED
        return (scripts.language, source, scripts) if scripts.language in self._patterns else None

    def _read(self, path: Path) -> bytes | Reason:
        try:
            with self._project.open(path) as file:
                source = file.read(MAX_FILE_BYTES + 1)
        except OSError:
            return Reason.UNREADABLE
        if b"\0" in source:
            return Reason.BINARY
        return source if len(source) <= MAX_FILE_BYTES else Reason.TOO_LARGE

    def _label(self, path: Path | str) -> str:
        return str(path).removeprefix(f"{self._root}/")

    def _describe(self, path: Path, trees: Trees, matches: list[PatternMatch]) -> list[StructuralHit]:
        source, label, found = trees.source, self._label(path), []

        def text(start: int, end: int) -> str:
            return source[start : min(end, start + MAX_TEXT_BYTES)].decode(errors="replace")

        def width(start: int, end: int) -> int:
            return len(source[start:end].decode("utf-8-sig", errors="replace"))

        line = column = 1
        done = 0
        for start, end, captures in matches:  # counting on from the last match keeps a minified file linear
            feed = source.rfind(b"\n", done, start)
            line += source.count(b"\n", done, start)
            column, done = (column + width(done, start) if feed < 0 else 1 + width(feed + 1, start)), start
            feed = source.rfind(b"\n", start, end)
            end_column = column + width(start, end) if feed < 0 else 1 + width(feed + 1, end)
            texts = {name: text(capture.start, capture.end) for name, capture in sorted(captures.items())}
            end_line = line + source.count(b"\n", start, end)
            found.append(
                StructuralHit(label, trees.language, line, column, end_line, end_column, text(start, end), texts)
            )
        return found


def _grammar_for(path: str, wanted: str | None) -> str | None:
    if kind := component_kind(path):
        return kind if wanted in (None, kind, *GRAMMARS) else None
    own = language_of(path)
    if wanted is None:
        return own if own != "markdown" else None
    if wanted in ("c", "objc") and path.endswith(".h"):
        return wanted
    return own if own == wanted or {own, wanted} == {"typescript", "tsx"} else None


def _is_garbled(pattern: Pattern, trees: Trees) -> bool:
    """Whether a syntax error may hide a match."""
    words = {literal for literal in pattern.literals if literal.replace(b"_", b"a").isalnum()}
    return not words.isdisjoint(garbled_words(trees.root, trees.source))
