"""Which paths a command's text names, and how. Undo judges by this who changed a file, and where it came from."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice

from msgspec import Struct

from agent.policy.programs.options import names
from agent.policy.shell import nodes
from agent.policy.shell.expansion import Unknown, expand, expand_whole, unescaped
from agent.policy.wrappers import program_name
from common.listing import ancestors

MAX_PATHS = 5000

_WRITE_NOTHING = names("echo printf cat head tail grep wc ls test [ [[ sleep true false : cd pwd date exit set wait")
_REMOVERS = names("rm rmdir unlink shred")
_WRITE_WHAT_THEY_NAME = _REMOVERS | names("cp mv ln touch mkdir tee chmod truncate")
_KEEP_FILE_TIMES = names("""cp rsync scp install touch tar unzip 7z wget curl
    gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd""")
_IN_NO_PATH = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")
_CRUDE_WORD = re.compile(r"""[^\s"'`<>|;&=(),]+""")


class Statement(Struct, frozen=True):
    """Paths between which content may flow."""

    paths: frozenset[str]
    only_removes: bool = False
    has_unknowns: bool = False


class Mentions(Struct, frozen=True):
    statements: tuple[Statement, ...]
    written: frozenset[str]  # by a redirection, or by a program such as `cp` that is known to
    writes_only_those: bool
    copies_file_times: bool  # so that a file which it makes may look old
    found: dict[str, tuple[int, int]]  # the size and time of each named path that was there before it ran

    def names(self, path: str) -> bool:
        return any(path in statement.paths for statement in self.statements)


def mentions_in(command: str, cwd: str, env: Mapping[str, str]) -> Mentions:
    """Call it before the command runs. Where the text is unclear, too many paths are named. Blocks."""
    from agent.policy.shell.parser import parse  # tree-sitter is slow to load

    reader = _Reader(cwd, env)
    try:
        reader.read(parse(command))
    except (nodes.Unparsable, RecursionError):
        reader.statements.append(Statement(reader.paths_of([command]), has_unknowns=True))
        reader.writes_only_those = False
    found = {}
    for path in {path for one in reader.statements for path in one.paths}:
        with suppress(OSError):
            found[path] = (status := os.lstat(path)).st_size, status.st_mtime_ns
    return Mentions(
        tuple(reader.statements), frozenset(reader.written), reader.writes_only_those, reader.copies_file_times, found
    )


class _Reader:
    def __init__(self, cwd: str, env: Mapping[str, str]) -> None:
        self._folders, self._values, self._room = [cwd], {**env, "PWD": cwd}, MAX_PATHS
        self.statements: list[Statement] = []
        self.written: set[str] = set()
        self.writes_only_those, self.copies_file_times = True, False

    def read(self, program: nodes.Node) -> None:
        read: dict[int, Statement] = {}
        for node in nodes.walk(program):
            if isinstance(node, nodes.Simple):
                self.statements.append(read.setdefault(id(node), self._simple(node)))
            elif isinstance(node, nodes.For):
                self._values.pop(node.name, None)
                self.statements.append(Statement(self.paths_of(self._arguments(node.words))))
            elif isinstance(node, nodes.Redirected) or (isinstance(node, nodes.Pipeline) and node.stages[1:]):
                inner = [read[id(one)] for one in nodes.walk(node) if id(one) in read]
                if isinstance(node, nodes.Redirected):
                    inner.append(self._simple(nodes.Simple((), node.redirects)))
                paths = frozenset(path for one in inner for path in one.paths)
                self.statements.append(Statement(paths, has_unknowns=any(one.has_unknowns for one in inner)))

    def _simple(self, command: nodes.Simple) -> Statement:
        assignments, words = command.split()
        for name, word in assignments:
            if (value := expand_whole(word, self._value_of, self._values.get("HOME"))) is None:
                self._values.pop(name, None)
            else:
                self._values[name] = value
        first, *operands = self._arguments(words) or [":"]
        program = program_name(first)
        targets = self._arguments(tuple(one.target for one in command.redirects if ">" in one.operator))
        sources = self._arguments(tuple(one.target for one in command.redirects if ">" not in one.operator))
        in_place = program == "sed" and any(re.match(r"-[Enrsz]*i|--in-place", word) for word in operands)
        writes_operands = in_place or program in _WRITE_WHAT_THEY_NAME
        # `tar -C DIR a` and `git -C DIR mv a b` name DIR/a.
        inside = [
            f"{operands[at + 1]}/{one}" for at, word in enumerate(operands[:-1]) if word == "-C" for one in operands
        ]
        named, redirected = self.paths_of(inside + operands), self.paths_of(targets)
        self.written |= redirected | named if writes_operands else redirected
        if _has_unknowns(targets + operands * writes_operands) or not (writes_operands or program in _WRITE_NOTHING):
            self.writes_only_those = False
        self.copies_file_times |= program in _KEEP_FILE_TIMES and not any(w.startswith("--remove") for w in operands)
        if program in ("cd", "pushd"):
            self.writes_only_those &= not _has_unknowns(operands)
            self._folders += [os.path.join(self._folders[-1], word) for word in operands[:1] or [self._home]]  # noqa: PTH118
            self._values |= {"OLDPWD": self._folders[-2], "PWD": self._folders[-1]}
            return Statement(frozenset())
        paths = named | redirected | self.paths_of(sources)
        return Statement(paths, program in _REMOVERS, _has_unknowns(operands + targets + sources))

    @property
    def _home(self) -> str:
        return self._values.get("HOME", "/")

    def _value_of(self, part: nodes.Part) -> str | None:
        return self._values.get(part.name) if isinstance(part, nodes.Variable) else None

    def _arguments(self, words: tuple[nodes.Word, ...]) -> list[str]:
        return [one for word in words for one in expand(word, self._value_of, self._home, self._matches)]

    def _matches(self, pattern: str) -> list[str]:
        wanted = re.sub(r"\\(.)", lambda quoted: glob.escape(quoted[1].strip("\0")), pattern, flags=re.DOTALL)
        found = list(islice(glob.iglob(wanted, root_dir=self._folders[-1]), MAX_PATHS))  # noqa: PTH207
        return found or [Unknown(unescaped(pattern))]  # the command may yet make what it matches

    def paths_of(self, words: list[str]) -> frozenset[str]:
        """A word may also be a script, or `--option=path`. And `cp a/b c` names c/b."""
        pieces = dict.fromkeys(piece for word in words for piece in (word, *_CRUDE_WORD.findall(word)))
        spelled = [re.sub(r"^(~|\$HOME)(?=/)", lambda _: self._home, one) for one in pieces if _may_be_path(one)]
        ends = [end for end in {*words[:2], *words[-1:]} if _may_be_path(end)]
        spelled += [f"{end}/{one.rstrip('/').rpartition('/')[2]}" for end in ends for one in spelled if one != end]
        paths = frozenset(islice((path for one in spelled for path in self._places(one)), self._room))
        self._room -= len(paths)
        self.writes_only_those &= self._room > 0
        return paths

    def _places(self, word: str) -> Iterator[str]:
        """From each folder that the command may be in by now: the name itself, and where it leads if it is a link."""
        for folder in {self._folders[0], *self._folders[-2:]}:
            parent, name = os.path.split(os.path.join(folder, word.rstrip("/") or "/"))  # noqa: PTH118
            path = os.path.normpath(f"{os.path.realpath(parent).rstrip('/')}/{name}")
            yield from {path, os.path.realpath(path)} if os.path.islink(path) else (path,)  # noqa: PTH114


def _has_unknowns(words: list[str]) -> bool:
    return any(isinstance(word, Unknown) for word in words)


def _may_be_path(word: str) -> bool:
    return 0 < len(word) < 1000 and not word.startswith("-") and not _IN_NO_PATH.search(word)


def with_folders(path: str) -> list[str]:
    """The path, then each folder above it."""
    return [one for one in (path, *ancestors(path)) if one]
