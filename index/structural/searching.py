"""Runs a pattern, or a rewrite, over the files under a path."""

import os
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from index.common.errors import WtermError
from index.common.project import git_root
from index.languages import is_too_deep, language_named, language_of
from index.structural.matching import Match, find_matches, may_match
from index.structural.patterns import PatternError, compile_pattern
from index.structural.protocol import Found
from index.structural.rewriting import compile_template, rewrite
from index.structural.soundness import new_error_line
from index.structural.trees import Trees
from index.tree.scan import MAX_FILE_BYTES, read, scan

MAX_FILES = 500_000
MAX_TEXT_BYTES = 10_000
WORKERS = min(os.cpu_count() or 1, 8)


class FileRewrite(NamedTuple):
    path: Path
    before: bytes
    after: bytes
    places: list[Found]
    lost_comments: int


class Search:
    """A pattern in a language, and the files to try it on. With no language, every one in which it parses."""

    def __init__(
        self, root: Path, place: Path, pattern: str, language: str | None, stop: threading.Event | None = None
    ) -> None:
        self._root, self._stop = root, stop or threading.Event()
        wanted = language_named(language) if language is not None else None
        self._patterns = {wanted: compile_pattern(pattern, wanted)} if wanted else {}
        files = _files(root, place, wanted)
        errors = []
        for grammar in sorted({grammar for _, grammar in files} - self._patterns.keys()):
            try:
                self._patterns[grammar] = compile_pattern(pattern, grammar)
            except PatternError as error:
                errors.append(error)
        if errors and not self._patterns:
            raise errors[0]
        self.files = [(path, grammar) for path, grammar in files if grammar in self._patterns]

    def matches(self) -> Iterator[Found]:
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

    def _matched(self) -> Iterator[tuple[Path, Trees, list[Match]]]:
        for path, trees in self._parsed():
            if matches := find_matches(self._patterns[trees.language], trees):
                yield path, trees, matches

    def _parsed(self) -> Iterator[tuple[Path, Trees]]:
        """Parsing releases the GIL, so it runs ahead in threads, but never so far that trees pile up."""
        with ThreadPoolExecutor(WORKERS) as pool:
            running: deque[tuple[Path, Future[Trees]]] = deque()
            for path, grammar in self.files:
                if self._stop.is_set():
                    raise WtermError("The search was cancelled.")
                content = read(path.parent, path.name)
                if content and may_match(self._patterns[grammar], content.source) and b"\0" not in content.source:
                    if is_too_deep(grammar, content.source):
                        raise WtermError(f"{self._label(path)} is nested too deeply to parse. Search another path.")
                    running.append((path, pool.submit(Trees, grammar, content.source)))
                if len(running) > 4 * WORKERS:
                    first, parsing = running.popleft()
                    yield first, parsing.result()
            yield from ((path, parsing.result()) for path, parsing in running)

    def _label(self, path: Path) -> str:
        return str(path.relative_to(self._root) if path.is_relative_to(self._root) else path)

    def _describe(self, path: Path, trees: Trees, matches: list[Match]) -> list[Found]:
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
            found.append(Found(label, trees.language, line, column, end_line, end_column, text(start, end), texts))
        return found


def _grammar_for(path: str, wanted: str | None) -> str | None:
    own = language_of(path)
    if wanted is None:
        return own if own != "markdown" else None
    if wanted in ("c", "objc") and path.endswith(".h"):
        return wanted
    return own if own == wanted or {own, wanted} == {"typescript", "tsx"} else None


def _files(root: Path, place: Path, wanted: str | None) -> list[tuple[Path, str]]:
    if place.is_file():
        if place.stat().st_size > MAX_FILE_BYTES:
            raise WtermError(f"{place.name} is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
        if not (grammar := _grammar_for(place.name, wanted) or wanted):
            raise WtermError(f"Name the language of {place.name}.")
        return [(place, grammar)]
    if not place.is_dir():
        raise WtermError(f"{place} {'is no file or folder' if place.exists() else 'does not exist'}.")
    base = root if place.is_relative_to(root) else git_root(place) or place
    paths = scan(base, [place.relative_to(base).as_posix() if place != base else ""], MAX_FILES)
    return [(base / path, grammar) for path in sorted(paths) if (grammar := _grammar_for(path, wanted))]
