"""What a tool call needs permission for."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ReadPath:
    path: Path  # with links resolved


@dataclass(frozen=True)
class RunCommand:
    command: str
    claimed_read_only: bool | None = None
    claimed_risky: bool = False
    rationale: str = ""
    citations: tuple[str, ...] = ()
    may_sandbox: bool = False  # whether the caller can run it in the sandbox
    blocked_by: str = ""  # the error that it gave there, when it is offered again
    wants_real_project: bool = False  # and not the draft


@dataclass(frozen=True)
class Action:
    """Anything else with effects. Outside a sandbox it asks in every mode but `all`."""

    title: str
    subject: str
    rationale: str = ""
    grant: str = ""  # what "always allow" remembers for the project, such as "fetch example.com"
    command: str = ""  # a command line that it amounts to, for deny rules
    changes_things: bool = True  # if so, it is refused while planning
    always_asks: bool = False  # even in `all`
    offers_never: bool = False
    sandboxed: bool = False
    on_real_project: bool = False  # even where there is a draft


Permission = ReadPath | RunCommand | Action
