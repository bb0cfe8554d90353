"""A conversation's way to the indexers of the projects that it searches."""

import asyncio
from pathlib import Path

from agent.features.bridge import Context
from index.client import IndexClient


class IndexLink:
    """Use it as `await context.service(IndexLink).client()`."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._clients: dict[Path, IndexClient] = {}
        self._starting = asyncio.Lock()

    async def client(self, root: Path | None = None) -> IndexClient:
        """The indexer of this project, or of another. Raises WtermError for a folder that is no project."""
        root, settings = root or self._context.root, self._context.settings
        async with self._starting:
            if root not in self._clients:
                self._clients[root] = await IndexClient.start(root, settings.index, settings.team)
        return self._clients[root]

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.aclose()
