"""What the indexer calls: to keep the graph as files change, and to ask it questions."""

from index.graph.answers import answer
from index.graph.facts import FileFacts, extract
from index.graph.store import SCHEMA, VERSION, enclosing, forget, save

__all__ = ["SCHEMA", "VERSION", "FileFacts", "answer", "enclosing", "extract", "forget", "save"]
