"""All that we read of litellm's stream beyond its documented interface.

pyproject.toml bounds litellm tightly for this. Should a name go all the same, the turn still works without it.
"""

from typing import Any


def was_cut_off(stream: Any) -> bool:
    """For some providers litellm makes up a "stop" when a stream just ends, so look at what the server sent."""
    return not (getattr(stream, "received_finish_reason", True) or getattr(stream, "intermittent_finish_reason", True))


def sent_last_chunk(stream: Any) -> bool:
    return bool(getattr(stream, "sent_stream_usage", False))


def chunks_as_received(stream: Any) -> list[Any]:
    return list(getattr(stream, "chunks", ()))
