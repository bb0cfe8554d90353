"""The doctor's lines on debuggers."""

import os
from collections.abc import Iterator
from pathlib import Path

from agent.features.debug.adapters import GET_DEBUGPY, GET_NATIVE, Adapters
from agent.features.settings import AgentSettings
from common.errors import WtermError
from common.health import Check


def checks(root: Path, settings: AgentSettings) -> Iterator[Check]:
    adapters = Adapters(root, settings.debug, os.environ)
    try:
        adapters.debugpy()
        yield Check(True, "python debugger", "debugpy")
    except WtermError:
        yield Check(False, "python debugger", "debugpy is not installed", GET_DEBUGPY)
    try:
        name, argv = adapters.native()
        yield Check(True, "native debugger", f"{name} ({argv[0]})")
    except WtermError:
        yield Check(False, "native debugger", "none was found", GET_NATIVE)
