"""What `wterm doctor` says of commands, the sandbox and trust."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from agent.policy.sandbox.availability import REMEDY, why_no_sandbox
from agent.policy.trust import is_trusted, untrusted_notice
from common.health import Check
from common.programs import find_ripgrep, system_program


def checks(root: Path) -> Iterator[Check]:
    bash, ripgrep = system_program("bash", root, os.environ.get("PATH", "")), find_ripgrep()
    yield Check(
        bool(bash), "bash", bash or "not found, so the agent can run no command", "" if bash else "Install bash."
    )
    yield Check(bool(ripgrep), "ripgrep", ripgrep or "not found, so grep fails", "" if ripgrep else "Install ripgrep.")
    if missing := why_no_sandbox(root):
        yield Check(False, "sandbox", f"{missing}, so `sandboxed` asks before each command", REMEDY)
    else:
        yield Check(True, "sandbox", "Seatbelt" if sys.platform == "darwin" else "bubblewrap")
    if notice := untrusted_notice(root):
        yield Check(
            False,
            "trust",
            notice.partition(" Review")[0],
            "Read them with `wterm trust --show`, then run `wterm trust`.",
        )
    else:
        yield Check(True, "trust", "trusted" if is_trusted(root) else "not trusted, and it has no settings of its own")
