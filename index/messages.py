"""What the indexer and its clients say to each other: JSON-RPC 2.0, one message a line."""

from typing import Literal

from msgspec import Struct

from common.text import counted
from index.overlay import Overlay
from index.settings import IndexSettings
from index.team.settings import TeamSettings

PROTOCOL = 4
MAX_QUERY_CHARACTERS = 10_000
MAX_RESULTS = 500

Phase = Literal["scanning", "indexing", "parsing", "embedding", "ready", "failed"]


class Status(Struct, frozen=True):
    phase: Phase = "scanning"
    done: int = 0  # of `total`: fragments while embedding, and files before that
    total: int = 0
    files: int = 0
    fragments: int = 0
    vectors: int = 0
    embedded: int = 0  # texts put through the model since this client joined; others came from the cache or the team
    embedder: str = ""  # empty while search is by words alone
    note: str = ""  # what is wrong or slow, if anything
    root_hash: str = ""
    watching: bool = False

    @property
    def summary(self) -> str:
        """A few words for the status line."""
        if self.phase == "ready":
            return f"{counted(self.files, 'file')}{'' if self.embedder else ', words only'}"
        if self.phase == "failed":
            return "index failed"
        return f"{self.phase} {100 * self.done // self.total}%" if self.total else f"{self.phase}…"


class Hit(Struct, frozen=True):
    path: str
    start_line: int
    end_line: int
    score: float
    text: str
    symbol: str = ""


class Configuration(Struct, frozen=True):
    index: IndexSettings
    team: TeamSettings
    provider_variables: dict[str, str] = {}


class SearchRequest(Struct, frozen=True):
    query: str
    k: int = 10
    partial_paths: tuple[str, ...] = ()
    patience: float | None = None  # seconds to wait for an update before answering from the last good state
    folder: str = ""  # only files under this one
    overlay: Overlay | None = None
