"""The indexer's socket."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from common.database import DAMAGE
from common.errors import WtermError
from common.framing import LineFraming
from common.repository import work_trees
from common.rpc import JsonRpc, RpcConnection, Streams
from common.text import encodable
from index.indexer.project import ProjectIndex
from index.messages import PROTOCOL, Configuration, SearchRequest, Status
from index.store.database import Store
from index.store.paths import index_folder, mark_used, prune, socket_path

FIRST_CLIENT_SECONDS = 10
_SOCKET_CHECK_SECONDS = 20
_STATUS_INTERVAL_SECONDS = 0.05


async def serve(root: Path) -> None:
    """Return when the last client has left. The caller holds the project's lock."""
    server = _IndexServer(root, Store(index_folder(root), map(index_folder, work_trees(root))))
    mark_used(root)
    loop = asyncio.get_running_loop()
    loop.call_later(FIRST_CLIENT_SECONDS, server.end_if_unused)
    loop.run_in_executor(None, prune)
    while not server.unused.is_set():
        path = socket_path(root)
        listener = await asyncio.start_unix_server(server.accept, path)
        while path.exists() and not server.unused.is_set():  # systems sweep /tmp, and windows stay open for weeks
            with suppress(TimeoutError):
                await asyncio.wait_for(server.unused.wait(), _SOCKET_CHECK_SECONDS)
        listener.close()
        path.unlink(missing_ok=True)
    mark_used(root)


class _ClientConnection(RpcConnection):
    def __init__(
        self, streams: Streams, answer: Callable[[str, Any, "_ClientConnection"], Awaitable[Any]], embedded_before: int
    ) -> None:
        super().__init__("A client", streams, LineFraming(), JsonRpc())
        self._answer = answer
        self.embedded_before = embedded_before
        self.settings: Configuration | None = None

    async def on_request(self, method: str, params: Any) -> Any:
        return await self._answer(method, params, self)


class _IndexServer:
    def __init__(self, root: Path, store: Store) -> None:
        self._root, self._store = root, store
        self._project: ProjectIndex | None = None
        self._clients: list[_ClientConnection] = []
        self.unused = asyncio.Event()

    def end_if_unused(self) -> None:
        if not self._clients:
            self.unused.set()

    async def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = _ClientConnection(
            (reader, writer), self._answer, self._project.tracker.embedded if self._project else 0
        )
        self._clients.append(client)
        await client.wait_closed()
        self._clients.remove(client)
        self._configure()
        self.end_if_unused()

    def _configure(self) -> None:
        """The settings of the newest client hold, for as long as it stays."""
        if settings := next((client.settings for client in reversed(self._clients) if client.settings), None):
            self._project = self._project or ProjectIndex(self._root, self._store, settings)
            self._project.configure(settings)

    async def _answer(self, method: str, params: Any, client: _ClientConnection) -> Any:
        try:
            return await self._dispatch(method, params, client)
        except DAMAGE as error:
            self._store.give_up(error)
        except WtermError as error:
            raise WtermError(encodable(str(error))) from None

    async def _dispatch(self, method: str, params: Any, client: _ClientConnection) -> Any:
        def status(project: ProjectIndex) -> Status:
            now = project.tracker.status()
            return msgspec.structs.replace(now, embedded=now.embedded - client.embedded_before)

        match method, self._project:
            case "version", _:
                return PROTOCOL
            case "configure", _:
                client.settings = msgspec.convert(params, Configuration)
                self._configure()
            case "status", ProjectIndex() as project:
                if known := msgspec.convert(params, Status | None):  # then answer only once it is out of date
                    await asyncio.sleep(_STATUS_INTERVAL_SECONDS)
                    await project.tracker.until(lambda: status(project) != known)
                return status(project)
            case "flush", ProjectIndex() as project:
                await project.flush()
            case "complete", ProjectIndex() as project:
                await project.complete()
                return status(project)
            case "search", ProjectIndex() as project:
                return await project.search(msgspec.convert(params, SearchRequest))
            case "left_out", ProjectIndex() as project:
                return project.left_out(msgspec.convert(params, SearchRequest))
            case "graph", ProjectIndex() as project:
                return await project.graph(params)
            case _:
                raise WtermError(f"The indexer cannot answer {method!r}.")
        return None
