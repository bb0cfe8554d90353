"""The indexer's socket."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from common.errors import WtermError
from common.text import encodable
from index.indexer.project import Project
from index.messages import MAX_MESSAGE_BYTES, PROTOCOL, Configuration, Request, Search, Status
from index.places import index_folder, mark_used, prune, socket_path
from index.store.database import DAMAGE, Store

FIRST_CLIENT_SECONDS = 10
_SOCKET_CHECK_SECONDS = 20
_STATUS_INTERVAL_SECONDS = 0.05


async def serve(root: Path) -> None:
    """Return when the last client has left. The caller holds the project's lock."""
    server = _Server(root, Store(index_folder(root)))
    mark_used(root)
    loop = asyncio.get_running_loop()
    loop.call_later(FIRST_CLIENT_SECONDS, server.end_if_alone)
    loop.run_in_executor(None, prune)
    while not server.deserted.is_set():
        path = socket_path(root)
        listener = await asyncio.start_unix_server(server.converse, path, limit=MAX_MESSAGE_BYTES)
        while path.exists() and not server.deserted.is_set():  # systems sweep /tmp, and windows stay open for weeks
            with suppress(TimeoutError):
                await asyncio.wait_for(server.deserted.wait(), _SOCKET_CHECK_SECONDS)
        listener.close()
        path.unlink(missing_ok=True)
    mark_used(root)


@dataclass(eq=False)
class _Client:
    embedded_before: int
    settings: Configuration | None = None
    tasks: dict[int, asyncio.Task[None]] = field(default_factory=dict)


class _Server:
    def __init__(self, root: Path, store: Store) -> None:
        self._root, self._store = root, store
        self._project: Project | None = None
        self._clients: list[_Client] = []
        self.deserted = asyncio.Event()

    def end_if_alone(self) -> None:
        if not self._clients:
            self.deserted.set()

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = _Client(self._project.board.embedded if self._project else 0)
        self._clients.append(client)
        tasks = client.tasks

        async def reply(request: Request) -> None:
            outcome = await self._outcome(request, client)
            writer.write(msgspec.json.encode({"jsonrpc": "2.0", "id": request.id, **outcome}) + b"\n")
            tasks.pop(request.id, None)

        with suppress(OSError, ValueError):
            async for line in reader:
                request = msgspec.json.decode(line, type=Request)
                if request.method != "cancel":
                    tasks[request.id] = asyncio.create_task(reply(request))
                elif isinstance(request.params, int) and request.params in tasks:
                    tasks.pop(request.params).cancel()
        for task in tasks.values():
            task.cancel()
        writer.close()
        self._clients.remove(client)
        self._configure()
        self.end_if_alone()

    def _configure(self) -> None:
        """The settings of the newest client hold, for as long as it stays."""
        if settings := next((client.settings for client in reversed(self._clients) if client.settings), None):
            self._project = self._project or Project(self._root, self._store, settings)
            self._project.configure(settings)

    async def _outcome(self, request: Request, client: _Client) -> dict[str, Any]:
        try:
            return {"result": await self._answer(request.method, request.params, client)}
        except DAMAGE as error:
            self._store.give_up(error)
        except (WtermError, msgspec.ValidationError) as error:
            return {"error": {"code": -32000, "message": encodable(str(error))}}
        except Exception as error:
            logging.getLogger(__name__).exception("%s failed", request.method)
            return {"error": {"code": -32603, "message": f"The indexer failed: {error!r}"}}

    async def _answer(self, method: str, params: Any, client: _Client) -> Any:
        def status(project: Project) -> Status:
            now = project.board.status()
            return msgspec.structs.replace(now, embedded=now.embedded - client.embedded_before)

        match method, self._project:
            case "version", _:
                return PROTOCOL
            case "configure", _:
                client.settings = msgspec.convert(params, Configuration)
                self._configure()
            case "status", Project() as project:
                if known := msgspec.convert(params, Status | None):  # then answer only once it is out of date
                    await asyncio.sleep(_STATUS_INTERVAL_SECONDS)
                    await project.board.until(lambda: status(project) != known)
                return status(project)
            case "flush", Project() as project:
                await project.flush()
            case "complete", Project() as project:
                await project.complete()
                return status(project)
            case "search", Project() as project:
                return await project.search(msgspec.convert(params, Search))
            case "left_out", Project() as project:
                return project.left_out(msgspec.convert(params, Search))
            case "graph", Project() as project:
                return await project.graph(params)
            case _:
                raise WtermError(f"The indexer cannot answer {method!r}.")
        return None
