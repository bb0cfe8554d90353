"""The project that the active pane is in: its settings, its branch and its index."""

import asyncio
import importlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from app.settings import load_settings
from common.errors import WtermError
from common.project import project_root

if TYPE_CHECKING:
    from app.ui.window.app import WtermApp
    from index.client import IndexClient

_LINGER_SECONDS = 0.5  # passing through a project does not index it
_PROGRESS_SECONDS = 0.7  # each step of it costs a frame, which a key may have to wait for
_MOST_RETRY_SECONDS = 60.0


def branch_of(root: Path) -> str:
    """Read from git's files, since a process after every command would be felt."""
    try:
        git = root / ".git"
        if git.is_file():
            git = root / git.read_text(errors="replace").removeprefix("gitdir:").strip()
        head = (git / "HEAD").read_text(errors="replace").strip()
    except (OSError, ValueError):
        return ""
    return head.removeprefix("ref: refs/heads/").removesuffix(".invalid") if head.startswith("ref:") else head[:7]


class Project:
    def __init__(self, window: "WtermApp") -> None:
        self.root = project_root(window.launch.folder)
        self.settings = window.settings
        self.branch = self.index_state = ""
        self.stale = True  # a command has ended, and may have made a repository or switched its branch
        self.index_ready = False
        self._window = window
        self._folder = ""
        self._client: IndexClient | None = None
        self._watcher: asyncio.Task[None] | None = None
        self._connecting = asyncio.Lock()

    def follow(self) -> None:
        window = self._window
        shell = window.workspace.last_shell
        if shell.hooked and not self.stale and shell.cwd == self._folder:
            return
        self._folder, self.stale = shell.cwd, False
        root = project_root(Path(self._folder))
        self.branch = branch_of(root)
        moved, self.root = root != self.root, root
        if window.preferences.follow_file() or moved:
            self._load_settings()
        if moved or not self._watcher:
            self.index_state, self.index_ready = "", False
            if self._watcher:
                self._watcher.cancel()
            self._watcher = asyncio.create_task(self._watch())
        if moved and window.side.panel:
            window.side.panel.project_changed(root)

    async def index(self) -> "IndexClient":
        async with self._connecting:
            if not self._client or self._client.root != self.root:
                await self._disconnect()
                # Never on defaults, in place of a bad file: it may have said what not to index or download.
                settings = load_settings(self.root, **self._window.launch.flags)
                module = await asyncio.to_thread(importlib.import_module, "index.client")
                self._client = await module.IndexClient.start(self.root, settings.index, settings.team)
            assert self._client
            return self._client

    async def aclose(self) -> None:
        if self._watcher:
            self._watcher.cancel()
        await self._disconnect()

    def _load_settings(self) -> None:
        window = self._window
        try:
            self.settings = load_settings(self.root, **window.launch.flags)
        except WtermError as error:
            self.settings = window.settings
            if not any(str(error) in problem for problem in window.launch.problems):
                window.warn(str(error))

    async def _disconnect(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.aclose()

    async def _watch(self) -> None:
        await asyncio.sleep(_LINGER_SECONDS)
        projects = await asyncio.to_thread(importlib.import_module, "index.tree.projects")
        if await asyncio.to_thread(projects.why_not_indexed, self.root):
            self._show("no index")
            await self._disconnect()
            return
        pause = 0.5
        while True:
            with suppress(WtermError):
                async for status in (await self.index()).statuses():
                    self._show(status.summary, ready=status.phase == "ready" and not status.note)
                    await asyncio.sleep(_PROGRESS_SECONDS)
            self._show("index stopped")
            await asyncio.sleep(pause)
            pause = min(pause * 2, _MOST_RETRY_SECONDS)

    def _show(self, state: str, ready: bool = False) -> None:
        self.index_state, self.index_ready, self.stale = state, ready, True
        self._window.note_output()
