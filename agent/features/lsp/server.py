"""One running language server: the texts that it has been shown, and its fresh diagnostics of them."""

import asyncio
import itertools
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from agent.changes.files import ProjectFiles
from agent.features.lsp.connection import LspConnection
from agent.features.lsp.diagnostics import Diagnostic, KnownDiagnostics
from agent.features.lsp.discovery import ServerCandidate
from agent.features.lsp.file_changes import DELETED, ChangeScanner
from agent.features.lsp.known_servers import extension_of
from agent.features.lsp.text import Range, TextLines, document, read_text
from common.processes import StdioProgram
from common.rpc import Json, RpcError
from common.text import encodable
from index.fragments.languages import language_of

MAX_OPEN_FILES = 30

_MAX_OPEN_WITH_HEADERS = 10  # a change to a header compiles each anew
_DIRECTIVE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_LANGUAGE_IDS = {"tsx": "typescriptreact", "jsx": "javascriptreact", "m": "objective-c", "mm": "objective-cpp"}
_LANGUAGE_IDS |= {"sh": "shellscript", "bash": "shellscript"}
_SEVERITIES = {None: "error", 1: "error", 2: "warning"}
# Some servers push in stages: syntax first, then types, then other packages.
_QUIET_SECONDS, _QUIET_SECONDS_UNVERSIONED = 0.1, 0.6


class _WireDiagnostic(msgspec.Struct):
    range: Range
    message: str
    severity: int | None = None
    code: str | int | None = None


class LanguageServer(LspConnection):
    def __init__(
        self, candidate: ServerCandidate, program: StdioProgram, files: ProjectFiles, known: KnownDiagnostics
    ) -> None:
        super().__init__(candidate, program)
        self.files, self.known = files, known
        self.lock = asyncio.Lock()  # whoever shows it staged text holds this until it is restored
        self.texts: dict[Path, str] = {}  # of the open files, the most recently needed last
        self.scanner = ChangeScanner(files, self.folder, self.kind)
        self._started = asyncio.get_running_loop().time()
        self._version_numbers = itertools.count(1)
        self._versions: dict[Path, int] = {}
        self._stale: set[Path] = set()  # open files whose pushed diagnostics may not reflect a change
        self._unsaved: set[Path] = set()  # files whose change on disk it has not had a `didSave` for

    def deadline(self, seconds: float) -> float:
        """The loop's time at which to stop waiting. A new server has the project to load first."""
        return max(asyncio.get_running_loop().time() + seconds, self._started + 3 * seconds)

    async def catch_up(self, needed: Iterable[Path] = ()) -> dict[Path, str]:
        """Tell it what changed on disk. Returns the texts there of the files that are open or needed."""
        await self.until_ready()
        needed = list(dict.fromkeys(needed))
        others = [path for path in self.texts if path not in needed]
        limit = _MAX_OPEN_WITH_HEADERS if self.kind.headers else MAX_OPEN_FILES
        kept = others[max(0, len(others) + len(needed) - limit) :] + needed
        if changes := await self.scanner.changes(kept):
            events = [{"uri": path.as_uri(), "type": how} for path, how in sorted(changes.items())]
            self.notify("workspace/didChangeWatchedFiles", {"changes": events})
            self._affect(changes)
            self._unsaved |= {path for path, how in changes.items() if how != DELETED and path in kept}
        texts = await asyncio.to_thread(lambda: {path: read_text(self.files, path) for path in kept})
        return {path: text for path, text in texts.items() if text is not None}

    def show(self, texts: Mapping[Path, str]) -> None:
        """Make these, and no others, the open files."""
        closed = [path for path in self.texts if path not in texts]
        changed = [path for path, text in texts.items() if self.texts.get(path) != text]
        self._affect(closed + changed)
        reopened = [path for path in texts if self._has_old_headers(path, texts[path])]
        for path in closed + reopened:
            self.notify("textDocument/didClose", document(path))
        # Headers go first, so that the files that include them are built with them.
        for path in sorted({*changed, *reopened}, key=lambda path: (not self.kind.is_header(path), path)):
            self._send_text(path, texts[path], opening=path not in self.texts or path in reopened)
        self.texts = dict(texts)

    def announce_saves(self) -> None:
        """Call it when the open files are as on disk. Some checks, such as cargo's, run only on a save."""
        sync = self.capabilities.get("textDocumentSync")
        save = sync.get("save") if isinstance(sync, dict) else None
        if save not in (None, False) and not self.kind.headers:
            with_text = isinstance(save, dict) and save.get("includeText")
            for path in self._unsaved & self.texts.keys():
                text = {"text": encodable(self.texts[path])} if with_text else {}
                self.notify("textDocument/didSave", document(path) | text)
        self._unsaved.clear()

    async def diagnose(self, deadline: float) -> dict[Path, list[Diagnostic]]:
        """Fresh diagnostics of the open files. One that has no answer by the loop's time `deadline` is left out."""
        pulled: dict[Path, list[Json]] = {}
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                await self._await_pushes()
                if self.pulls:
                    await self._pull(pulled)
        if self.busy_with:  # what it has said so far may be an empty placeholder
            return {}
        answers = pulled if self.pulls else {path: [] for path in self.texts if self._is_fresh(path)}
        return {path: self._diagnostics(path, items) for path, items in answers.items()}

    async def until_idle(self) -> None:
        while self.busy_with:
            await self.next_change()

    def _affect(self, changed: Iterable[Path]) -> None:
        kind = self.kind
        if any(not kind.headers or kind.is_header(path) or not kind.handles(path) for path in changed):
            self._stale |= self.texts.keys()

    def _has_old_headers(self, path: Path, text: str) -> bool:
        """clangd first answers from the headers that it has compiled, under the new version. Closing drops them."""
        if not self.kind.headers or path not in self.texts:
            return False
        return path in self._stale or _DIRECTIVE.findall(text) != _DIRECTIVE.findall(self.texts[path])

    def _send_text(self, path: Path, text: str, opening: bool) -> None:
        if self.names_versions or path not in self._versions:
            self._stale.discard(path)
        else:
            self._stale.add(path)
        version = self._versions[path] = next(self._version_numbers)
        text = encodable(text)  # each undecodable byte becomes one character, so positions stay right
        named = {"uri": path.as_uri(), "version": version}
        if opening:
            self.published.pop(path, None)
            extension = extension_of(path)
            language = self.kind.language_id or _LANGUAGE_IDS.get(extension) or language_of(path) or extension
            named |= {"languageId": language, "text": text}
            self.notify("textDocument/didOpen", {"textDocument": named})
        else:
            insist = {"wantDiagnostics": True} if self.kind.headers else {}  # or clangd may skip a version
            change = {"textDocument": named, "contentChanges": [{"text": text}], **insist}
            self.notify("textDocument/didChange", change)

    def _is_fresh(self, path: Path) -> bool:
        pushed = self.published.get(path)
        expected = self._versions[path] if self.names_versions else None
        return bool(pushed and path not in self._stale and pushed.version == expected)

    async def _await_pushes(self) -> None:
        if not self.pulls:
            await self._provoke_pushes()
        while not self.pulls:
            if self.busy_with or not all(map(self._is_fresh, self.texts)):
                await self.next_change()
            elif await self._stays_quiet(_QUIET_SECONDS if self.names_versions else _QUIET_SECONDS_UNVERSIONED):
                return

    async def _provoke_pushes(self) -> None:
        """A server need not speak of a file whose diagnostics stay the same, and silence is no answer."""
        stale = [path for path in self.texts if path in self._stale]
        reopening = bool(stale) and (not self.names_versions or bool(self.kind.headers))
        try:
            if reopening:
                for path in stale:
                    self.notify("textDocument/didClose", document(path))
                # Only the order of messages can tell its new diagnostics from its old ones. The request is a fence.
                with suppress(RpcError):
                    await self.request("$/wterm/fence")
        finally:
            for path in sorted(stale, key=lambda path: not self.kind.is_header(path)):
                self._send_text(path, self.texts[path], opening=reopening)
        self._stale.clear()

    async def _stays_quiet(self, seconds: float) -> bool:
        try:
            async with asyncio.timeout(seconds):
                await self.next_change()
        except TimeoutError:
            return True
        return False

    async def _pull(self, answers: dict[Path, list[Json]]) -> None:
        while True:
            await self.until_idle()
            answers.clear()
            for path in reversed(self.texts):
                with suppress(RpcError, KeyError, TypeError):
                    answers[path] = list((await self.request("textDocument/diagnostic", document(path)))["items"])
            if not self.busy_with:
                return

    def _diagnostics(self, path: Path, pulled: list[Json]) -> list[Diagnostic]:
        pushed = self.published.get(path)
        items = pulled + (pushed.items if pushed and pushed.version in (None, self._versions[path]) else [])
        lines, found = TextLines(self.texts[path] if items else ""), set()
        for raw in items:
            with suppress(msgspec.ValidationError):
                item = msgspec.convert(raw, _WireDiagnostic)
                if severity := _SEVERITIES.get(item.severity):
                    start, message = item.range.start, " ".join(item.message.partition("\n\n")[0].split())[:500]
                    place, source_line = (
                        (path, start.line + 1, lines.column(start) + 1),
                        lines.line(start.line)[:400].strip(),
                    )
                    found.add(Diagnostic(*place, severity, str(item.code or ""), message, source_line))
        return sorted(found)
