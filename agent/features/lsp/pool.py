"""A conversation's language servers: started on first need, stopped when idle, restarted after a crash."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from agent.changes.workspace import AgentWorkspace
from agent.features.lsp.diagnostics import KnownDiagnostics
from agent.features.lsp.discovery import ServerCandidate, best, file_candidates, project_candidates
from agent.features.lsp.server import LanguageServer
from agent.features.lsp.settings import LspSettings
from agent.policy.environment import ShellEnvironment
from agent.policy.trust import is_trusted
from common.errors import WtermError
from common.processes import StdioProgram
from common.programs import apart_from_project
from common.restarts import RestartPolicy
from common.rpc import Disconnected

MAX_SERVERS = 8


@dataclass
class _PoolEntry:
    restarts: RestartPolicy = field(default_factory=RestartPolicy)
    known: KnownDiagnostics = field(default_factory=KnownDiagnostics)  # it outlasts the server's restarts
    server: LanguageServer | None = None
    users: int = 0
    last_used: float = 0.0
    idle_timer: asyncio.TimerHandle | None = None


class ServerPool:
    def __init__(
        self, workspace: AgentWorkspace, settings: Callable[[], LspSettings], environment: ShellEnvironment
    ) -> None:
        self._workspace, self._files = workspace, workspace.files
        self.settings, self._environment = settings, environment
        self._env = dict(os.environ)  # the user's shell's, once `follow_shell` has run
        self._entries: dict[tuple[str, Path], _PoolEntry] = {}
        self._closing: set[asyncio.Task[None]] = set()
        self._starting = asyncio.Lock()

    async def follow_shell(self) -> None:
        """Servers are found, and find their packages, as in the user's shell: an activated virtualenv counts."""
        self._env = dict((await self._environment.for_commands()).env)

    def project_candidates(self) -> list[ServerCandidate]:
        return project_candidates(self._files, self.settings(), self._env.get("PATH", ""))

    def usable(self) -> list[str]:
        """The names of the servers that would serve this project."""
        return [candidate.kind.name for candidate in self.project_candidates() if candidate.argv]

    def candidate_for(self, path: Path) -> ServerCandidate | None:
        """The file's best server, passing over one that has just crashed where there is another."""
        candidates = file_candidates(path, self._files, self.settings(), self._env.get("PATH", ""))
        steady = [
            candidate
            for candidate in candidates
            if candidate.argv and not self._entry(candidate).restarts.seconds_left()
        ]
        return best(steady or candidates) if candidates else None

    def running(self) -> list[LanguageServer]:
        return [entry.server for entry in self._entries.values() if entry.server and not entry.server.close_reason]

    @asynccontextmanager
    async def using(self, candidate: ServerCandidate) -> AsyncIterator[LanguageServer]:
        """Have a server to oneself. Raises WtermError if it cannot run."""
        entry = self._entry(candidate)
        async with self._starting:
            server = entry.server or await self._start(entry, candidate)
        entry.users += 1
        if entry.idle_timer:
            entry.idle_timer.cancel()
        try:
            async with server.lock:
                yield server
        except Disconnected:
            self._entry(candidate)
            raise
        finally:
            entry.users, entry.last_used = entry.users - 1, time.monotonic()
            if not entry.users:
                idle_seconds = self.settings().idle_seconds
                entry.idle_timer = asyncio.get_running_loop().call_later(idle_seconds, self._stop, entry)

    async def aclose(self) -> None:
        for entry in self._entries.values():
            self._stop(entry)
        await asyncio.gather(*self._closing)

    def _entry(self, candidate: ServerCandidate) -> _PoolEntry:
        entry = self._entries.setdefault((candidate.kind.name, candidate.folder), _PoolEntry())
        if entry.server and entry.server.close_reason:
            entry.restarts.failed(entry.server.close_reason)
            self._stop(entry)
        return entry

    async def _start(self, entry: _PoolEntry, candidate: ServerCandidate) -> LanguageServer:
        if not candidate.argv:
            raise WtermError(candidate.problem)
        entry.restarts.check()
        entry.restarts.started()
        idle = [other for other in self._entries.values() if other.server and not other.users]
        if idle and len(self.running()) >= MAX_SERVERS:
            self._stop(min(idle, key=lambda other: other.last_used))
        root = self._files.root
        env = self._env if is_trusted(root) else apart_from_project(self._env, root)
        if is_trusted(root) and "VIRTUAL_ENV" not in env and self._files.is_dir(own := candidate.folder / ".venv/bin"):
            env = env | {"PATH": f"{own}:{env['PATH']}"}  # pyright asks the first `python` where the packages are
        program = await self._workspace.program(StdioProgram(candidate.argv, candidate.folder, env))
        entry.server = LanguageServer(candidate, program, self._files, entry.known)
        return entry.server

    def _stop(self, entry: _PoolEntry) -> None:
        if entry.idle_timer:
            entry.idle_timer.cancel()
        if entry.server:
            closing = asyncio.create_task(entry.server.aclose())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)
        entry.server = None
