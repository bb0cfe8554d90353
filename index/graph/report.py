"""The graph's answers in words."""

from collections.abc import Iterator
from itertools import groupby

from index.fragments.components import component_kind
from index.graph.protocol import GraphAnswer, GraphLocation, GraphQuery

MAX_SUBJECTS_NAMED = 8
MAX_OUTSIDE_NAMED = 40
BY_NAME = " [by name only]"


def describe(query: GraphQuery, answer: GraphAnswer) -> str:
    writers = {
        "outline": _outline,
        "definition": _definitions,
        "callers": _callers,
        "callees": _callees,
        "impact": _impact,
    }
    lines = list(writers[query.relation](answer))
    if answer.truncated:
        lines.append("[There may be more. Narrow it with a qualified symbol or a path.]")
    if query.relation in ("callers", "impact") and not query.symbol and component_kind(query.path):
        lines.append("[A component's use as a tag is no call. To find those, grep for its name.]")
    return "\n".join(filter(None, [*(lines or ["No symbols."]), answer.left_out]))


def _name(place: GraphLocation) -> str:
    return place.symbol or "(top level)"


def _mark(place: GraphLocation) -> str:
    return "" if place.certain else BY_NAME


def _subjects(answer: GraphAnswer) -> str:
    names = [f"{place.symbol} ({place.path}:{place.line})" for place in answer.subjects]
    more = f" and {len(names) - MAX_SUBJECTS_NAMED} more" if len(names) > MAX_SUBJECTS_NAMED else ""
    return ", ".join(names[:MAX_SUBJECTS_NAMED]) + more or "a file with no symbols"


def _outline(answer: GraphAnswer) -> Iterator[str]:
    for path, places in groupby(answer.places, key=lambda place: place.path):
        yield path
        for place in places:
            name = place.symbol.rpartition(".")[2] if place.depth and place.kind != "test" else place.symbol
            summary = f"  # {place.doc.partition('. ')[0][:100]}" if place.doc else ""
            yield f"{'  ' * (place.depth + 1)}{place.line}-{place.end_line} {place.kind} {name}{summary}"
    if answer.imports:
        yield f"Imports: {', '.join(answer.imports)}"


def _definitions(answer: GraphAnswer) -> Iterator[str]:
    for place in answer.subjects:
        yield f"{place.path}:{place.line}-{place.end_line} {place.kind} {place.symbol}"
        yield from (f"  {text}" for text in (place.text, place.doc) if text)


def _callers(answer: GraphAnswer) -> Iterator[str]:
    yield f"{'Callers' if answer.places else 'No calls were found'} of {_subjects(answer)}"
    several = len(answer.subjects) > 1
    for place in answer.places:
        target = f" → {place.via}" if several else ""
        yield f"{place.path}:{place.line} {_name(place)}{target}{_mark(place)}: {place.text}"


def _callees(answer: GraphAnswer) -> Iterator[str]:
    yield f"{'Called by' if answer.places else 'Nothing in the project is called by'} {_subjects(answer)}"
    yield from (f"{place.path}:{place.line} {place.kind} {place.symbol}{_mark(place)}" for place in answer.places)
    if answer.outside:
        more = ", …" if len(answer.outside) > MAX_OUTSIDE_NAMED else ""
        yield f"Not defined in the project: {', '.join(answer.outside[:MAX_OUTSIDE_NAMED])}{more}"


def _impact(answer: GraphAnswer) -> Iterator[str]:
    def line(place: GraphLocation) -> str:
        return f"  {place.path}:{place.line} {_name(place)} → {place.via}{_mark(place)}"

    yield f"{'Impact of' if answer.places else 'Nothing was found that depends on'} {_subjects(answer)}"
    code = sorted((place for place in answer.places if not place.is_test), key=lambda place: place.depth)
    for distance, places in groupby(code, key=lambda place: place.depth):
        yield "Direct callers:" if distance == 1 else f"{distance} calls away:"
        yield from map(line, places)
    tests = [place for place in answer.places if place.is_test]
    if answer.places:
        yield "Tests reached:" if tests else "No test reaches it."
    yield from map(line, sorted(tests, key=lambda place: (not place.certain, place.path, place.line)))
