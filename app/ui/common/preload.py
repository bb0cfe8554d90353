"""Code that is loaded on first use."""

import asyncio
from importlib import import_module


async def preload(module: str) -> None:
    """Load it in a thread, so that the import statement that follows keeps no key waiting."""
    await asyncio.to_thread(import_module, module)
