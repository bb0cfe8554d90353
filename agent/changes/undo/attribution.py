"""Decides which changes that a snapshot found are a command's work. The others are left, each with its reason."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from msgspec import Struct

from agent.changes.undo.copies import file_times, is_earlier
from agent.changes.undo.mentions import Mentions, with_folders
from agent.changes.undo.store import ABSENT, Step

# A program removes these itself, and a stale one can damage its database or keep it from starting.
_RUNTIME_FILES = ("-wal", "-shm", "-journal", ".pid", ".lock", ".sock", ".tmp")


class Command(Struct, frozen=True):
    text: str
    mentions: Mentions
    started: int  # nanoseconds
    awaited: bool = True  # false while it runs in the background

    def writes(self, path: str) -> bool:
        """Whether its text says so. That takes in all under a folder, and a backup such as `a.txt.bak`."""
        written = self.mentions.written
        return not written.isdisjoint((path.rpartition(".")[0], *with_folders(path)))

    @property
    def may_write_anything(self) -> bool:
        return self.awaited and not self.mentions.writes_only_those


@dataclass(frozen=True)
class Attribution:
    """What is known of the time between two looks at the project."""

    commands: Sequence[Command]
    rivals: Sequence[Command]  # those of other conversations, still running
    ignored: Collection[str]
    killed_at: int | None = None

    def judged(self, steps: Iterable[Step]) -> list[Step]:
        ours = [step for step in steps if not self._is_a_rivals(step)]
        return [step._replace(why_left=self._why_not_ours(step)) for step in ours]

    def _rivals_at(self, step: Step) -> list[Command]:
        return [one for one in self.rivals if not is_earlier(file_times(step.path)[1], one.started)]

    def _is_a_rivals(self, step: Step) -> bool:
        """The other conversation will record it."""
        path, rivals = str(step.path), self._rivals_at(step)
        if not rivals or any(one.writes(path) for one in self.commands):
            return False
        if any(one.writes(path) for one in rivals):
            return True
        suspects = [one for one in rivals if one.may_write_anything]
        if not any(one.may_write_anything for one in self.commands):
            return bool(suspects)
        return any(one.mentions.names(path) for one in suspects) and not self._is_named(path)

    def _why_not_ours(self, step: Step) -> str:
        path, is_removal = str(step.path), step.after == ABSENT
        if self.killed_at and not is_removal and file_times(step.path)[1] > self.killed_at:
            return "it changed after wterm was killed"
        written = any(one.writes(path) for one in self.commands)
        if not written and not any(one.may_write_anything for one in self.commands):
            awaited = all(one.awaited for one in self.commands)
            return "no command wrote it" if awaited else "it changed while a command ran in the background"
        if not (written or self._is_named(path)) and any(one.may_write_anything for one in self._rivals_at(step)):
            return "another conversation's command may have changed it"
        if path in self.ignored and not self._is_named(path) and not (is_removal and not path.endswith(_RUNTIME_FILES)):
            return "" if written and is_removal else "it is ignored by git, and the command did not name it"
        return ""

    def _is_named(self, path: str) -> bool:
        return any(one.mentions.names(path) for one in self.commands)
