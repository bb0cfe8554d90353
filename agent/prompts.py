"""What the user sends."""

from pathlib import Path

from msgspec import Struct

from index.common.errors import WtermError

MAX_IMAGE_BYTES = 5_000_000

_IMAGE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
}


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


def read_image(path: Path) -> Image:
    media_type = _IMAGE_TYPES.get(path.suffix.lower())
    if media_type is None or not path.is_file():
        raise WtermError(f"{path} is not a PNG, JPEG, GIF or WebP file.")
    if path.stat().st_size > MAX_IMAGE_BYTES:
        raise WtermError(f"{path} is over the limit of {MAX_IMAGE_BYTES // 1_000_000} MB for an image.")
    return Image(media_type, path.read_bytes())
