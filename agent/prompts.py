"""What the user sends."""

from msgspec import Struct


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
