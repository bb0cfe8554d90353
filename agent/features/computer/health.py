"""The doctor's line on computer use."""

from collections.abc import Iterator
from pathlib import Path

from agent.features.computer.desktop import INSTALL_EXTRA, has_libraries, missing_display
from agent.features.settings import AgentSettings
from common.health import Check


def checks(root: Path, settings: AgentSettings) -> Iterator[Check]:
    """It is optional, so its absence is no fault."""
    if why := missing_display():
        yield Check(True, "computer use", f"off: {why}")
    elif not has_libraries():
        yield Check(True, "computer use", f"off; to have it, {INSTALL_EXTRA}")
    else:
        yield Check(True, "computer use", "offered to models that see images")
