"""Which language a file is in, and its tree-sitter parser."""

import re
from functools import cache
from pathlib import PurePath
from typing import Any, cast

from tree_sitter import Language, Node, Parser, Tree
from tree_sitter_language_pack import get_language

from common.errors import WtermError

# Each grammar, under the language pack's name for it, with its files' extensions.
_EXTENSIONS = {
    "bash": "sh bash zsh ksh",
    "c": "c",
    "cpp": "cc cpp cxx c++ h hh hpp hxx ipp inl cu cuh",  # this grammar reads C headers too; the reverse fails
    "csharp": "cs",
    "css": "css",
    "dart": "dart",
    "elixir": "ex exs",
    "go": "go",
    "haskell": "hs",
    "hcl": "tf hcl",
    "java": "java",
    "javascript": "js mjs cjs jsx",
    "kotlin": "kt kts",
    "lua": "lua",
    "markdown": "md markdown mdx",
    "objc": "m mm",
    "ocaml": "ml",
    "php": "php",
    "proto": "proto",
    "python": "py pyi pyw",
    "ruby": "rb rake gemspec",
    "rust": "rs",
    "scala": "scala sc",
    "swift": "swift",
    "tsx": "tsx",
    "typescript": "ts mts cts",
    "zig": "zig",
}
LANGUAGES = tuple(_EXTENSIONS)

_BY_EXTENSION = {extension: name for name, extensions in _EXTENSIONS.items() for extension in extensions.split()}
_BY_FILE_NAME = {"gemfile": "ruby", "rakefile": "ruby", ".bashrc": "bash", ".zshrc": "bash", ".profile": "bash"}
# Files that hold code of a language in a form that no grammar here reads.
_EMBEDDING = {
    "csharp": "cshtml razor",
    "elixir": "eex heex leex",
    "java": "jsp",
    "javascript": "coffee ejs marko riot",
    "python": "ipynb pyx",
    "ruby": "erb haml slim",
}
_EMBEDDED = {extension: name for name, extensions in _EMBEDDING.items() for extension in extensions.split()}
_FAMILIES = {"typescript": "javascript", "tsx": "javascript", "cpp": "c", "kotlin": "java"}
_ALIASES = {"c#": "csharp", "c_sharp": "csharp", "golang": "go", "shell": "bash", "objective-c": "objc"}


def language_of(path: str | PurePath) -> str | None:
    """The grammar for a file, judged by its name."""
    name = str(path).rpartition("/")[2].lower()
    _, dot, extension = name.rpartition(".")
    return _BY_FILE_NAME.get(name) or (_BY_EXTENSION.get(extension) if dot else None)


def embedded_language_of(path: str) -> str | None:
    """The language of the code that a template or a notebook holds, where that code is not parsed."""
    return _EMBEDDED.get(path.rpartition(".")[2].lower())


def family_of(language: str) -> str:
    """Languages that call each other share one."""
    return _FAMILIES.get(language, language)


def language_named(word: str) -> str:
    """The grammar that a person or a model means by a name, an alias or an extension."""
    key = word.strip().lower().removeprefix(".")
    if name := key if key in _EXTENSIONS else _ALIASES.get(key) or _BY_EXTENSION.get(key):
        return name
    raise WtermError(f"Unknown language {word!r}. Known ones: {', '.join(LANGUAGES)}.")


def is_too_deep(name: str, source: bytes) -> bool:
    """Two grammars crash the process when their open blocks overflow a buffer. Only a worker may risk that."""
    if name == "python":
        return len(set(re.findall(rb"\n[ \t]{100,}", source))) > 300
    return name == "markdown" and re.search(rb"(?m)^(?:[ \t>]|[-*+] |\d+[.)] ){200}", source) is not None


def garbled_words(root: Node, source: bytes) -> set[bytes]:
    """The words that a syntax error left outside every construct, where neither a query nor a pattern sees them."""
    words, pending = set(), [root] if root.has_error else []
    while pending:
        node = pending.pop()
        for child in node.children:
            if child.has_error and child.child_count:
                pending.append(child)
            elif node.is_error and child.is_named and not child.child_count and "comment" not in child.type:
                words.update(re.findall(rb"\w+", source[child.start_byte : child.end_byte]))
    return words


@cache
def grammar(name: str) -> Language:
    return get_language(cast(Any, name))


def parse(name: str, source: bytes) -> Tree:
    """Each call has a parser of its own, so that threads may parse at once."""
    return Parser(grammar(name)).parse(source)
