"""What became of a conversation's draft, kept until its model has been told. It may be another process that knows."""

from pathlib import Path

from agent.core.conversations import store
from common.folders import save_private
from common.formats import NamedFormat
from common.text import encodable

ACCEPTED = "The user has reviewed the draft. This is what landed in the real project, and the draft goes on from that:"
DISCARDED = "The user has discarded the draft. Nothing of it landed, and the files are as in the real project."

_FORMAT = NamedFormat()


def _path(conversation: str) -> Path:
    return _FORMAT.path(store.folder_of(conversation), "draft-news-v{}.txt")


def leave_news(conversation: str, text: str) -> None:
    if conversation and text and store.entries(conversation):
        save_private(_path(conversation), encodable(f"{take_news(conversation)}\n\n{text}".strip()).encode())


def take_news(conversation: str) -> str:
    if not (path := _path(conversation)).exists():
        return ""
    text = path.read_text(encoding="utf-8")
    path.unlink(missing_ok=True)
    return text
