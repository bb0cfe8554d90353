"""What the user sends."""

import re
from pathlib import Path

from msgspec import Struct

from common.errors import WtermError

MAX_IMAGE_BYTES = 5_000_000

_IMAGE_STARTS = {"png": rb"\x89PNG\r\n\x1a\n", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8[79]a", "webp": rb"RIFF.{4}WEBP"}


class Attachment(Struct, frozen=True):
    label: str
    text: str


class Image(Struct, frozen=True):
    media_type: str
    data: bytes


class Prompt(Struct, frozen=True):
    text: str  # the agent expands `@path` mentions and a leading `/command`
    attachments: tuple[Attachment, ...] = ()
    images: tuple[Image, ...] = ()
    typed: str = ""  # the command that the user wrote, where `text` is what it became

    @property
    def labels(self) -> tuple[str, ...]:
        return (*(attachment.label for attachment in self.attachments), *("image" for _ in self.images))


def image_type(start: bytes) -> str | None:
    """By the first bytes: a name or a stated type is often wrong, and providers then refuse the request."""
    return next((f"image/{name}" for name, magic in _IMAGE_STARTS.items() if re.match(magic, start, re.DOTALL)), None)


def as_image(data: bytes, name: str = "The image") -> Image:
    """Raises WtermError for what no model should be sent."""
    if not (media_type := image_type(data)):
        raise WtermError(f"{name} is not a PNG, JPEG, GIF or WebP file.")
    if len(data) > MAX_IMAGE_BYTES:
        raise WtermError(f"{name} is over the limit of {MAX_IMAGE_BYTES // 1_000_000} MB for an image.")
    return Image(media_type, data)


def read_image(path: Path) -> Image:
    if not path.is_file():
        raise WtermError(f"There is no file {path}.")
    with path.open("rb") as file:
        return as_image(file.read(MAX_IMAGE_BYTES + 1), str(path))
