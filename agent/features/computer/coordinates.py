"""Between the screen's coordinates and those of the smaller picture that the model sees."""

from typing import NamedTuple

from common.errors import WtermError

# Providers shrink a larger picture without saying so, and the model's coordinates then miss.
MAX_SIDE, MAX_PIXELS = 1280, 1280 * 800
# The exit status of an action that found the pointer in the screen's top left corner.
ENDED_BY_USER = 3


class Monitor(NamedTuple):
    """In the units of the pointer, which on a Retina display are not pixels."""

    left: int
    top: int
    width: int
    height: int

    @property
    def picture_size(self) -> tuple[int, int]:
        scale = min(1, MAX_SIDE / max(self.width, self.height), (MAX_PIXELS / (self.width * self.height)) ** 0.5)
        return max(1, int(self.width * scale)), max(1, int(self.height * scale))

    def point(self, x: int, y: int) -> tuple[int, int]:
        """The place on the screen under the middle of a pixel of the picture."""
        width, height = self.picture_size
        if not (0 <= x < width and 0 <= y < height):
            raise WtermError(f"({x}, {y}) is outside the screenshot, which is {width}x{height}.")
        across, down = int((x + 0.5) * self.width / width), int((y + 0.5) * self.height / height)
        return self.left + (across if across or down else 1), self.top + down  # the very corner is the user's
