"""How soon a program that failed may be started again."""

import math
import time
from collections.abc import Sequence

from common.errors import WtermError

NEVER = math.inf


class RestartPolicy:
    """`delays` has the seconds to wait after one recent failure, after two, and so on. The last repeats.

    A failure is forgotten once the program has run for `forget_after` seconds since.
    """

    def __init__(self, delays: Sequence[float] = (0, 3, 15, 63, 255, 300), forget_after: float = 300) -> None:
        self._delays, self._forget_after = delays, forget_after
        self._ages: list[float] = []  # for each recent failure, how long the program has run since
        self._started = self._retry_at = time.monotonic()
        self._why = ""

    def seconds_left(self) -> float:
        return max(0.0, self._retry_at - time.monotonic())

    def check(self) -> None:
        """Raises WtermError while it is too soon."""
        if seconds := self.seconds_left():
            when = "" if seconds == NEVER else f" (it can be started again in {math.ceil(seconds)} s)"
            raise WtermError(self._why + when)

    def started(self) -> None:
        self._started = time.monotonic()

    def failed(self, why: str = "") -> float:
        """Returns the seconds to wait."""
        now = time.monotonic()
        ages = (age + now - self._started for age in self._ages)
        self._ages = [*(age for age in ages if age <= self._forget_after), 0.0][-len(self._delays) :]
        delay = self._delays[len(self._ages) - 1]
        self._why, self._retry_at = why, now + delay
        return delay
