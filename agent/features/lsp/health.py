"""The doctor's lines on language servers."""

import os
from collections.abc import Iterator
from pathlib import Path

from agent.features.lsp.discovery import project_offers
from agent.features.settings import AgentSettings
from common.health import Check


def checks(root: Path, settings: AgentSettings) -> Iterator[Check]:
    offers = project_offers(root, settings.lsp, os.environ.get("PATH", ""))
    if not offers:
        why = "no root marker here" if settings.lsp.enabled else "switched off"
        yield Check(True, "language servers", f"{why}; edits are checked for syntax only")
    for offer in offers:
        if offer.argv:
            yield Check(True, "language server", f"{offer.kind.name} ({offer.argv[0]})")
        elif "wterm trust" in offer.obstacle:
            yield Check(False, "language server", offer.obstacle, "Run `wterm trust` if you trust this project.")
        else:
            remedy = offer.kind.remedy or f"Set `command` under [lsp.servers.{offer.kind.name}]."
            yield Check(False, "language server", offer.obstacle, remedy)
