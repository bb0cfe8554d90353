"""What a conversation is made of. These are stored: a change of their meaning needs a new format version."""

from typing import Any

from msgspec import Struct

from agent.prompts import Image


class UserEntry(Struct, tag="user", omit_defaults=True):
    typed: str  # what the user wrote; empty for a reminder that wterm added
    content: str  # what the model reads
    attachments: tuple[str, ...] = ()
    images: tuple[Image, ...] = ()


class Call(Struct, omit_defaults=True):
    id: str
    name: str
    arguments: str
    provider_fields: dict[str, Any] = {}  # such as Gemini's thought signature


class AssistantEntry(Struct, tag="assistant", omit_defaults=True):
    model: str
    text: str = ""
    thinking: str = ""
    calls: tuple[Call, ...] = ()
    signed: dict[str, Any] = {}  # message fields that only the same model takes back
    fresh_start: bool = False  # it was made without the thinking before it, which the provider had refused
    input_tokens: int = 0
    output_tokens: int = 0
    context_size: int = 0  # the window that it was made in
    cost: float | None = None


class ResultEntry(Struct, tag="result", omit_defaults=True):
    call_id: str
    ok: bool
    text: str
    diff: str = ""
    images: tuple[Image, ...] = ()


class SummaryEntry(Struct, tag="summary", omit_defaults=True):
    """Stands, for the model, in place of the entries before `keep_from`."""

    text: str
    keep_from: int
    cost: float | None = None


Entry = UserEntry | AssistantEntry | ResultEntry | SummaryEntry
