"""Turns tree-sitter's tree into ours, and checks at each step that bash would agree.

The grammar was made for editors. It skips characters that bash heeds, joins lines that bash keeps apart, and hangs
arguments on redirections. So every character must be accounted for, and any doubt raises Unparsable.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tree_sitter import Node as Syntax

from agent.policy.shell import nodes
from agent.policy.shell.heredocs import RewrittenScript, as_here_string
from agent.policy.shell.nodes import Node, Redirect, Series, Simple, Unparsable, Word
from agent.policy.shell.words import WordReader
from index.fragments.languages import parse as parse_source

MAX_CHARACTERS = 20_000
MAX_HERE_DOCUMENTS = 20

_SIMPLE = {"command", "declaration_command", "unset_command", "variable_assignment", "variable_assignments"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_UNFOLLOWED = {
    "function_definition": "defines a function",
    "case_statement": "has a case statement",
    "c_style_for_statement": "has an arithmetic loop",
}
_STATEMENTS = {
    *(*_SIMPLE, *_UNFOLLOWED, "test_command", "redirected_statement", "list", "pipeline", "negated_command"),
    *("subshell", "compound_statement", "if_statement", "for_statement", "while_statement"),
}
_REDIRECT = re.compile(r"(\d*)(<<<|<&|>&|>>|>\||<>|<|>)|()(&>>|&>)", re.ASCII)
_ERRORS_TOO = Redirect("2", ">&", Word("1", (nodes.Literal("1", False),)))
_GAP = re.compile(r"(?:[ \t]+(?:\\\n)*|\n)*")
_KEYWORD = re.compile(r"[a-z]+|[!{}]")


def parse(command: str) -> Node:
    if len(command) > MAX_CHARACTERS:
        raise Unparsable(f"over {MAX_CHARACTERS:,} characters")
    try:
        return _Parser(command).program()
    except RecursionError:
        raise Unparsable("too many levels") from None


def _tree(source: str) -> Syntax:
    # With one byte for each character, its offsets are ours. Beyond ASCII, no character means anything to bash.
    plain = re.sub(r"[^\x00-\x7f]", "x", source)
    # It also stumbles on a # or $ that is ordinary text.
    plain = re.sub(r"(?<=\w)#|(?<![$\\])\$(?=[\s|/)]|\Z)", "x", plain)
    # It takes a here-string in fewer places than other redirections.
    return parse_source("bash", plain.replace("<<<", "<  ").encode()).root_node


def _descendants(syntax: Syntax) -> Iterator[Syntax]:
    pending = [syntax]
    while pending:
        yield (found := pending.pop())
        pending += reversed(found.children)


class _Parser:
    def __init__(self, source: str) -> None:
        self._here_documents: dict[int, RewrittenScript] = {}
        while True:
            self._source, self._root = source, _tree(source)
            openings = (found for found in _descendants(self._root) if found.type in ("<<", "<<-"))
            opening = next((it for it in openings if it.parent and it.parent.type != "binary_expression"), None)
            if not opening:
                break
            if len(self._here_documents) >= MAX_HERE_DOCUMENTS or opening.start_byte in self._here_documents:
                raise Unparsable("too many here-documents")
            self._here_documents[opening.start_byte] = rewritten = as_here_string(source, opening.start_byte)
            source = rewritten.source
        if self._root.has_error:
            raise Unparsable("a syntax error")
        expansions = {*_SUBSTITUTIONS, "expansion", "arithmetic_expansion"}
        self._expansions = {self._start(it): it for it in _descendants(self._root) if it.type in expansions}
        self._inside = -1  # where the substitution that is being read starts
        self._seen_inside: dict[int, int] = {}  # the same, for each operator of a redirection and each line break

    def program(self) -> Node:
        body = self._series(self._checked(self._root, 0, len(self._source)))
        for start, document in self._here_documents.items():
            inside = self._seen_inside.get(start)
            if inside is None or inside != self._seen_inside.get(document.line_end):
                raise Unparsable("a here-document whose start is unclear")
            if inside >= 0 and document.may_end_a_substitution:
                raise Unparsable("a here-document whose end is unclear")
        return body

    def substitution_at(self, start: int) -> tuple[Node, int]:
        syntax = self._expansions.get(start)
        if not syntax or syntax.type not in _SUBSTITUTIONS or syntax.children[-1].type != ")":
            raise Unparsable("an unusual substitution")
        outer, self._inside = self._inside, start
        body = self._series(self._checked(syntax)[1:-1])
        self._inside = outer
        return body, syntax.end_byte

    def end_of_computed(self, start: int) -> int:
        syntax = self._expansions.get(start)
        if not syntax or syntax.type in _SUBSTITUTIONS:
            raise Unparsable("an unusual expansion")
        if re.search(r"\$\(|`|[<>]\(", self._source[start + 2 : syntax.end_byte]):
            raise Unparsable("a substitution inside an expansion")
        return syntax.end_byte

    def parse_apart(self, text: str) -> Node:
        return _Parser(text).program()

    def _start(self, syntax: Syntax) -> int:
        """Some nodes begin with the space before them."""
        start = syntax.start_byte
        while start < syntax.end_byte and self._source[start] in " \t\n":
            start += 1
        return start

    def _checked(self, syntax: Syntax, start: int | None = None, end: int | None = None) -> list[Syntax]:
        """Its children but comments, having made sure that only space lies between them."""
        at = self._start(syntax) if start is None else start
        for child in syntax.children:
            self._check_gap(at, begin := self._start(child))
            before, after = self._source[begin - 1 : begin], self._source[child.end_byte : child.end_byte + 1]
            if child.type == "comment" and before and at == begin and before not in ";&|(":
                raise Unparsable("a # inside a word")
            if not child.is_named and _KEYWORD.fullmatch(child.type) and (before + after).strip(" \t\n;&|()<>"):
                raise Unparsable(f"`{child.type}` inside a word")
            at = child.end_byte
        self._check_gap(at, syntax.end_byte if end is None else end)
        return [child for child in syntax.children if child.type not in ("comment", "\n")]

    def _check_gap(self, start: int, end: int) -> None:
        if not _GAP.fullmatch(self._source, start, end):
            raise Unparsable(f"an unexpected {self._source[start:end].strip(' ')[:10]!r}")
        self._seen_inside |= dict.fromkeys(self._line_breaks(start, end), self._inside)

    def _line_breaks(self, start: int, end: int) -> list[int]:
        return [start + found.start() for found in re.finditer(r"(?<!\\)\n", self._source[start:end])]

    def _on_new_line(self, syntax: Syntax) -> bool:
        before = syntax.prev_sibling
        return before is None or bool(self._line_breaks(before.end_byte, self._start(syntax)))

    def _words(self, start: int, end: int, operators: tuple[str, ...] = ()) -> list[Word]:
        return list(WordReader(self._source, start, end, self).words(operators))

    def _series(self, children: Sequence[Syntax]) -> Node:
        items: list[Node] = []
        parted = True
        for child in children:
            if child.type in (";", "&") and not parted:
                items[-1] = nodes.Pipeline((items[-1],)) if child.type == "&" else items[-1]
                parted = True
            elif parted or self._on_new_line(child):
                items.append(self._statement(child))
                parted = False
            else:
                raise Unparsable("two commands with nothing between them")
        return items[0] if len(items) == 1 else Series(tuple(items))

    def _statement(self, syntax: Syntax) -> Node:
        kind = syntax.type
        if kind in _SIMPLE or kind == "file_redirect":
            return self._simple(
                syntax.children if kind == "command" else [syntax], self._start(syntax), syntax.end_byte
            )
        if kind == "test_command":
            return self._test(syntax)
        if kind in _UNFOLLOWED or self._source.startswith("((", self._start(syntax)):
            return nodes.Unfollowed(_UNFOLLOWED.get(kind, "does arithmetic"), self._loosely(syntax))
        if kind == "redirected_statement":
            return self._redirected(syntax)
        children = self._checked(syntax)
        match kind, [child.type for child in children]:
            case "list", [_, "&&" | "||" as operator, _]:
                return nodes.Chain(self._statement(children[0]), operator, self._statement(children[2]))
            case "pipeline", types if set(types[1::2]) <= {"|", "|&"}:
                stages = zip(children[::2], [*types[1::2], "|"], strict=True)
                return _pipeline([self._stage(child, operator) for child, operator in stages])
            case "negated_command", ["!", _] if not self._on_new_line(children[1]):
                return nodes.Negated(self._statement(children[1]))
            case "subshell", ["(", *_, ")"]:
                return nodes.Pipeline((self._series(children[1:-1]),))
            case "compound_statement" | "do_group", ["{" | "do", *_, "}" | "done"]:
                return Series((self._series(children[1:-1]),))
        return self._control(kind, children)

    def _stage(self, syntax: Syntax, operator: str) -> Node:
        stage = self._statement(syntax)
        return _attach(stage, Simple((), (_ERRORS_TOO,)), syntax) if operator == "|&" else stage

    def _control(self, kind: str, children: list[Syntax]) -> Node:
        match kind, [child.type for child in children]:
            case "if_statement", ["if", *_, "fi"]:
                return self._if(children[1:-1])
            case "while_statement", ["while" | "until", *_, "do_group"]:
                return nodes.While(Series((self._series(children[1:-1]), self._statement(children[-1]))))
            case "for_statement", ["for", "variable_name", "in", _, *_, "do_group"]:
                last = [child for child in children[:-1] if child.type != ";"][-1]
                name = self._source[children[1].start_byte : children[1].end_byte]
                words = self._words(children[2].end_byte, last.end_byte)
                return nodes.For(name, tuple(words), self._statement(children[-1]))
        raise Unparsable(f"an unusual {kind.replace('_', ' ')}")

    def _if(self, children: list[Syntax]) -> Node:
        kinds = [child.type for child in children]
        then = kinds.index("then")
        end = next((at for at, kind in enumerate(kinds) if kind in ("elif_clause", "else_clause")), len(kinds))
        otherwise: Node = Series(())
        if end < len(kinds):
            rest = self._checked(children[end])[1:] + children[end + 1 :]
            otherwise = self._if(rest) if kinds[end] == "elif_clause" else self._series(rest)
        return nodes.If(self._series(children[:then]), self._series(children[then + 1 : end]), otherwise)

    def _test(self, syntax: Syntax) -> Node:
        start = self._start(syntax)
        double = self._source.startswith("[[", start)
        words = self._words(start, syntax.end_byte, ("&&", "||") if double else ())
        texts = [word.text for word in words]
        if double and (texts[0] != "[[" or texts.count("]]") != 1 or texts[-1] != "]]"):
            raise Unparsable("an unusual test")
        return Simple(tuple(words))

    def _simple(self, children: Sequence[Syntax], at: int, end: int) -> Simple:
        words, redirects = list[Word](), list[Redirect]()
        starts = [self._start(child) for child in children if child.type == "file_redirect"]
        words += self._words(at, starts[0] if starts else end)
        for start, stop in zip(starts, [*starts[1:], end], strict=False):
            operator = _REDIRECT.match(self._source, start)
            if not operator or not (after := self._words(operator.end(), stop)):
                raise Unparsable("an unusual redirection")
            # To bash, `a2>f` writes the output of a2, and `{name}>f` sets a variable.
            before = self._source[max(0, start - 1) : start]
            if before in tuple("0123456789}") or (operator[1] and before.strip(" \t\n;&|(")):
                raise Unparsable("a redirection that touches the word before it")
            self._seen_inside[operator.start(2)] = self._inside
            redirects.append(Redirect(operator[1] or "", operator[2] or operator[4], after[0]))
            words += after[1:]
        return Simple(tuple(words), tuple(redirects))

    def _redirected(self, syntax: Syntax) -> Node:
        body = syntax.child_by_field_name("body")
        tail = self._simple(syntax.children, body.end_byte if body else self._start(syntax), syntax.end_byte)
        return _attach(self._statement(body), tail, body) if body else tail

    def _loosely(self, syntax: Syntax) -> Node:
        """The commands within, for deny rules."""
        found: list[Node] = []
        for child in syntax.named_children:
            is_statement = child.type in _STATEMENTS and not self._source.startswith("((", self._start(syntax))
            found.append(self._statement(child) if is_statement else self._loosely(child))
        return Series(tuple(found))


def _pipeline(stages: list[Node]) -> Node:
    if any(isinstance(stage, nodes.Chain) for stage in stages[1:]):
        raise Unparsable("an unusual pipeline")
    # tree-sitter nests `a && b >f | c` as (a && b >f) | c, where bash pipes only b.
    match stages[0]:
        case nodes.Chain(left, operator, right):
            return nodes.Chain(left, operator, _pipeline([right, *stages[1:]]))
    return nodes.Pipeline(tuple(stages))


def _attach(body: Node, tail: Simple, syntax: Syntax) -> Node:
    """Give redirections to the last command before them, as bash does. tree-sitter gives them to the whole list."""
    last = syntax.named_children[-1] if syntax.named_children else syntax
    match syntax.type, body:
        case "list", nodes.Chain():
            return replace(body, right=_attach(body.right, tail, last))
        case "pipeline", nodes.Chain():
            return replace(body, right=_attach(body.right, tail, syntax))
        case "pipeline", nodes.Pipeline(stages):
            return nodes.Pipeline((*stages[:-1], _attach(stages[-1], tail, last)))
        case "negated_command", nodes.Negated():
            return nodes.Negated(_attach(body.body, tail, last))
        case _, Simple():
            return Simple(body.words + tail.words, body.redirects + tail.redirects)
    if tail.words:
        raise Unparsable("words after a redirection")
    return nodes.Redirected(body, tail.redirects)
