"""A conversation's language servers: started on first need, reaped when idle, restarted after a crash."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from agent.features.bridge import Context, command_environment
from agent.features.lsp.diagnostics import Ledger
from agent.features.lsp.discovery import Offer, best, file_offers, project_offers
from agent.features.lsp.server import Server
from agent.policy.trust import is_trusted
from common.errors import WtermError
from common.programs import apart_from_project
from common.restarts import RestartPolicy
from common.rpc import Disconnected

MAX_SERVERS = 8


@dataclass
class _Slot:
    restarts: RestartPolicy = field(default_factory=RestartPolicy)
    ledger: Ledger = field(default_factory=Ledger)  # it outlasts the server's restarts
    server: Server | None = None
    users: int = 0
    last_used: float = 0.0
    reaper: asyncio.TimerHandle | None = None


class Pool:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._env = dict(os.environ)  # the user's shell's, once `follow_shell` has run
        self._slots: dict[tuple[str, Path], _Slot] = {}
        self._closing: set[asyncio.Task[None]] = set()

    async def follow_shell(self) -> None:
        """Servers are found, and find their packages, as in the user's shell: an activated virtualenv counts."""
        self._env = dict((await command_environment(self._context)).env)

    def project_offers(self) -> list[Offer]:
        return project_offers(self._context.root, self._context.settings.lsp, self._env.get("PATH", ""))

    def offer_for(self, path: Path) -> Offer | None:
        """The file's best server, passing over one that has just crashed where there is another."""
        offers = file_offers(path, self._context.root, self._context.settings.lsp, self._env.get("PATH", ""))
        steady = [offer for offer in offers if offer.argv and not self._slot(offer).restarts.seconds_left()]
        return best(steady or offers) if offers else None

    def running(self) -> list[Server]:
        return [slot.server for slot in self._slots.values() if slot.server and not slot.server.close_reason]

    @asynccontextmanager
    async def using(self, offer: Offer) -> AsyncIterator[Server]:
        """Have a server to oneself. Raises WtermError if it cannot run."""
        slot = self._slot(offer)
        server = slot.server or self._start(slot, offer)
        slot.users += 1
        if slot.reaper:
            slot.reaper.cancel()
        try:
            async with server.lock:
                yield server
        except Disconnected:
            self._slot(offer)
            raise
        finally:
            slot.users, slot.last_used = slot.users - 1, time.monotonic()
            if not slot.users:
                idle_seconds = self._context.settings.lsp.idle_seconds
                slot.reaper = asyncio.get_running_loop().call_later(idle_seconds, self._stop, slot)

    async def aclose(self) -> None:
        for slot in self._slots.values():
            self._stop(slot)
        await asyncio.gather(*self._closing)

    def _slot(self, offer: Offer) -> _Slot:
        slot = self._slots.setdefault((offer.kind.name, offer.folder), _Slot())
        if slot.server and slot.server.close_reason:
            slot.restarts.failed(slot.server.close_reason)
            self._stop(slot)
        return slot

    def _start(self, slot: _Slot, offer: Offer) -> Server:
        if not offer.argv:
            raise WtermError(offer.obstacle)
        slot.restarts.check()
        slot.restarts.started()
        idle = [other for other in self._slots.values() if other.server and not other.users]
        if idle and len(self.running()) >= MAX_SERVERS:
            self._stop(min(idle, key=lambda other: other.last_used))
        root = self._context.root
        env = self._env if is_trusted(root) else apart_from_project(self._env, root)
        if is_trusted(root) and "VIRTUAL_ENV" not in env and (own := offer.folder / ".venv/bin").is_dir():
            env = env | {"PATH": f"{own}:{env['PATH']}"}  # pyright asks the first `python` where the packages are
        slot.server = Server(offer, env, slot.ledger)
        return slot.server

    def _stop(self, slot: _Slot) -> None:
        if slot.reaper:
            slot.reaper.cancel()
        if slot.server:
            closing = asyncio.create_task(slot.server.aclose())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)
        slot.server = None
