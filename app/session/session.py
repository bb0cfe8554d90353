"""A session as its window has it: its name, its client, what it leaves with the holder, and how it ends."""

import asyncio
import os
import shlex
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from typing import NamedTuple, Protocol

import msgspec

from app.session.attached_client import AttachedClient, why_refused
from app.session.channel import Channel, Message
from app.session.client import Goodbye
from app.session.holder_link import HolderLink
from app.session.lifetime import Lifetime
from app.session.listing import SessionSummary, checked_name
from app.session.names import free_name, names_in_use
from app.session.processes import WINDOW_VERSION, release
from app.session.server import Server
from app.session.state import SessionState
from app.terminal.saved_layout import save_tabs
from app.terminal.variables import adopt_client_variables
from app.terminal.workspace import Workspace
from common.errors import WtermError

_PUBLISH_SECONDS = 0.05


class Display(Protocol):
    on_hang_up: Callable[[], None]

    @property
    def size(self) -> tuple[int, int]: ...

    def attach(self, fd: int, early: bytes) -> None: ...

    def detach(self) -> None: ...

    def resized(self) -> None: ...


class Ending(NamedTuple):
    goodbye: Goodbye
    leaves_shells: bool = False  # for the next window


class TerminalSession:
    def __init__(self, state: SessionState, holder: HolderLink, workspace: Workspace, display: Display) -> None:
        self.state, self.address = state, holder.address
        self.client: AttachedClient | None = None
        self.ending: asyncio.Future[Ending] = asyncio.get_running_loop().create_future()
        self.agent_work: Callable[[], list[str]] = list
        self.pane_control: asyncio.Future[Callable[[str, Message], Awaitable[object]]] = asyncio.Future()
        self._holder, self._workspace, self._display = holder, workspace, display
        self._server = Server(self.attach, self._answer)
        self._lifetime = Lifetime(state, workspace, lambda: self.agent_work(), self.publish, self._expire)
        self._release = release()
        state.last_used = time.time() if state.in_use else state.last_used
        self._timer: asyncio.TimerHandle | None = None
        self._opened = False
        display.on_hang_up = lambda: self._client_left(signal.SIGHUP)
        holder.on_failure = lambda error: self.end(Goodbye(1, f"The session's holder has died: {error}"))

    @property
    def persists(self) -> bool:
        return self._workspace.settings.persist

    @property
    def used(self) -> bool:
        """Whether anything was ever run in it. An Enter counts, until a prompt shows that it ran nothing."""
        return self._ran_something() or any(shell.was_used for shell in self._workspace.shells)

    def _ran_something(self) -> bool:
        shells = self._workspace.shells
        self.state.used |= any(panel.conversation for panel in self.state.panels.values())
        self.state.used |= any(shell.blocks.all or (shell.entered and not shell.hooked) for shell in shells)
        return self.state.used

    def work(self) -> list[str]:
        """What ending it would end."""
        return self._lifetime.work()

    def take(self, channel: Channel, greeting: Message) -> None:
        """The connection that the window was started with."""
        self._server.take(channel, greeting)

    def open(self, wanted_name: str = "") -> None:
        """Once it has a shell: from here on it can be found."""
        self._server.listen(self.address.listen("window"))
        self._opened = True
        if not self.state.name:
            with names_in_use(self.address) as taken:
                self.state.name = free_name(wanted_name, self.state.folder, taken)
                self.publish()
        if self.client:
            self.client.tell({"address": str(self.address)})
            self.publish()
        else:
            self._lifetime.check()

    def rename(self, name: str) -> None:
        with names_in_use(self.address) as taken:
            if (name := checked_name(name)).casefold() in taken:
                raise WtermError(f"There is another session named {name}.")
            self.state.name = name
            self.publish()

    # What the holder keeps.

    def changed(self) -> None:
        """Publish soon."""
        self._lifetime.changed()
        self._timer = self._timer or asyncio.get_running_loop().call_later(_PUBLISH_SECONDS, self.publish)

    def publish(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, state, workspace = None, self.state, self._workspace
        if not self._opened or self.ending.done() or not workspace.shells:
            return
        state.tabs, state.size, state.used = save_tabs(workspace), self._display.size, self._ran_something()
        agent_work, running = self.agent_work(), self._lifetime.running
        if running is None:
            running = agent_work + [shell.blocks.running.command for shell in workspace.shells if shell.blocks.running]
        state.in_use = bool(self.client or running)
        summary = SessionSummary(
            name=state.name,
            attached=self.client is not None,
            directory=workspace.last_shell.cwd,
            panes=len(workspace.shells),
            running=tuple(running),
            agent_at_work=bool(agent_work),
            created=state.created,
            last_used=state.last_used,
            protocol=WINDOW_VERSION,
            release=self._release,
        )
        for_holder = {"persist": self.persists, "wake_seconds": self._lifetime.idle_seconds}
        self._holder.publish({"state": msgspec.to_builtins(state), "summary": summary._asdict(), **for_holder})

    # Clients.

    def attach(self, channel: Channel, greeting: Message) -> None:
        inside = (os.getpid(), self._holder.pid) if self._workspace.tabs else ()
        if refusal := "The session is ending." if self.ending.done() else why_refused(channel, greeting, inside):
            with closing(channel), suppress(OSError):
                for fd in greeting.get("fds", ()):
                    os.close(fd)
                channel.send({"goodbye": Goodbye(1, refusal)})
            return
        client = AttachedClient(channel, greeting)
        self._let_go(Goodbye(0, f"{self.state.name} is now attached to {client.place}. {self._way_back}"))
        self.client, self.state.last_used = client, time.time()
        adopt_client_variables(client.environment)
        client.listen(self._display.resized, self._client_left)
        self._lifetime.attached()
        self._display.attach(client.fd, client.early)
        if self._opened:
            client.tell({"address": str(self.address)})
            self.publish()

    def detach(self) -> None:
        """At the user's word."""
        if not self.persists:
            raise WtermError("terminal.persist is false, so this session ends with its terminal.")
        self._detach(Goodbye(0, self._farewell))

    def switch(self, goodbye: Goodbye) -> None:
        """Send the client on to another session."""
        if self._worth_keeping:
            self._detach(goodbye)
        else:
            self.end(goodbye)

    @property
    def _worth_keeping(self) -> bool:
        return self.persists and (self.used or bool(self.work()))

    @property
    def _way_back(self) -> str:
        return f"To return: wterm attach {shlex.quote(self.state.name)}"

    @property
    def _farewell(self) -> str:
        return f"Detached from {self.state.name}. {self._way_back}"

    def _client_left(self, number: int) -> None:
        if not self.ending.done():
            self.switch(Goodbye(128 + number, self._farewell if self._worth_keeping else ""))

    def _detach(self, goodbye: Goodbye) -> None:
        client, self.client = self.client, None
        self._display.detach()
        self._lifetime.detached()  # first, so that the holder has been told by the time that the client exits
        if client:
            client.close(goodbye)

    def _let_go(self, goodbye: Goodbye | None) -> None:
        client, self.client = self.client, None
        self._display.detach()
        if client:
            client.close(goodbye)

    async def _answer(self, action: str, arguments: Message) -> object:
        if action != "retire":
            return await (await asyncio.shield(self.pane_control))(action, arguments)
        if not self.client and not self.work():
            self._expire()
        return None

    # The end.

    def end(self, goodbye: Goodbye, *, leaves_shells: bool = False) -> None:
        if not self.ending.done():
            self.publish()
            self.ending.set_result(Ending(goodbye, leaves_shells))
            self._lifetime.attached()
            self._display.detach()
            if self.client:
                self.client.give_back_if_vanished()

    def _expire(self) -> None:
        self.end(Goodbye(0))

    async def aclose(self) -> None:
        """A window that has failed, and so has no ending, leaves its shells too."""
        ending = self.ending.result() if self.ending.done() else None
        self._display.detach()
        if ending and not ending.leaves_shells:
            await self._workspace.aclose()
            self.address.remove()
        await self._server.aclose()
        self._holder.close()
        self._let_go(ending and ending.goodbye)
