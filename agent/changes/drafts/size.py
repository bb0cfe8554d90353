"""The limit on a draft's size."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from agent.policy.places import entries_under

_RECOUNT_SECONDS = 30


class SizeGauge:
    """A draft cannot have grown by more than its disk has filled, so most looks need no count."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._size = self._disk_used = 0
        self._counted_at = -float(_RECOUNT_SECONDS)
        self.has_grown = False  # at the last look

    def excess(self, megabytes: int) -> str:
        """Words for a draft that is over this limit, or nothing. Blocks."""
        limit, used, before = megabytes * 1_000_000, shutil.disk_usage(self._folder).used, self._size
        if before + max(used - self._disk_used, 0) > limit or time.monotonic() > self._counted_at + _RECOUNT_SECONDS:
            self._size, self._disk_used, self._counted_at = self._count(), used, time.monotonic()
        self.has_grown = self._size > before
        if self._size <= limit:
            return ""
        return (
            f"The draft holds {self._size // 1_000_000:,} MB, over its limit of {megabytes:,} (policy.draft_megabytes)."
        )

    def _count(self) -> int:
        size = 0
        for entry in entries_under(self._folder, lambda entry: entry.is_dir(follow_symlinks=False)):
            with suppress(OSError):
                size += os.lstat(entry.path).st_blocks * 512
        return size
