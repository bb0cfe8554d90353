"""What a shell writes while there is no window. Only the end is kept, and of the rest, what changed a mode."""

import re
from collections import deque
from time import time

from app.terminal.output_log import KEPT_BYTES, Kind, LogRecord, OutputLog

_RECORD_BYTES = 100  # what a small one costs
_MAX_LASTING = 200
# Private modes, the kitty keyboard's flags, modifyOtherKeys, the keypad, a full reset, and the hooks' marks.
_LASTING = re.compile(rb"\x1b(?:\[\?[\d;]{1,40}[hl]|\[[<=>][\d;]{0,9}u|\[>4[\d;]{0,3}m|[=>c]|\]7770;[^\x07]{1,99}\x07)")


class Backlog:
    def __init__(self) -> None:
        self._records: dict[int, deque[LogRecord]] = {Kind.REPORT: deque(), Kind.OUTPUT: deque()}
        self._sizes = dict.fromkeys(self._records, 0)
        self._lasting: dict[bytes, float] = {}  # each once, in the order in which they last came

    def add(self, kind: Kind, data: bytes) -> None:
        self._records[kind].append(LogRecord(kind, time(), data))
        self._sizes[kind] += len(data) + _RECORD_BYTES
        while self._sizes[kind] > KEPT_BYTES:
            dropped = self._records[kind].popleft()
            self._sizes[kind] -= len(dropped.data) + _RECORD_BYTES
            for sequence in _LASTING.findall(dropped.data) if kind == Kind.OUTPUT else ():
                self._lasting.pop(sequence, None)
                self._lasting[sequence] = dropped.time
                if len(self._lasting) > _MAX_LASTING:
                    del self._lasting[next(iter(self._lasting))]

    def write_to(self, log: OutputLog) -> None:
        lasting = [LogRecord(Kind.OUTPUT, when, sequence) for sequence, when in self._lasting.items()]
        for kind, when, data in (*self._records[Kind.REPORT], *lasting, *self._records[Kind.OUTPUT]):
            log.append(kind, data, when)
