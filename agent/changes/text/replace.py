"""String replacement: the work of the `edit` tool."""

from agent.changes.text.matcher import Finder, Match, TextSpan
from agent.changes.text.similarity import ambiguity, miss, similar_place
from agent.changes.text.text_file import Splice, TextFile, encode
from agent.changes.text.transfer import Edited, describe_match, fit, quotation_at
from agent.protocol.changes import EditError
from agent.protocol.diffs import differences, split_lines

Found = tuple[Match, list[TextSpan]]


def replace_text(name: str, content: bytes, old: str, new: str, replace_all: bool = False) -> Edited:
    file = TextFile(name, content)
    if old == new:
        raise EditError("`old` and `new` are the same, so the edit changes nothing.")
    if not old:
        if file.text:
            raise EditError(f"`old` is empty. Quote the text to replace, or use write to replace all of {name}.")
        return Edited(file.rewritten(new), "")
    if _bare(old) == _bare(new) and content.count(encode(old)) and (replace_all or content.count(encode(old)) == 1):
        return Edited(content.replace(encode(old), encode(new)), "")  # it is about the line endings or the BOM

    if old.endswith("\r") and new.endswith("\r"):  # copied up to the line feed of a CRLF
        old, new = old[:-1] or old, new[:-1]
    old, new = file.as_in_text(old) or old, file.as_in_text(new)
    finder = Finder(file)
    found = _literal_places(finder, old, new, replace_all)
    if not found and old.strip():
        old, new = _without_shared_blank_ends(old, new)
        found = _whole_line_places(finder, old) or (None if replace_all else _similar_places(file, old, new))
    if not found:
        raise miss(file, "`old`", old, new)
    match, places = found
    if len(places) > 1 and not replace_all:
        what = "`old`" if match is Match.EXACT else f"`old`, {match},"
        rows = [file.line_at(place.start) for place in places]
        raise ambiguity(file, what, rows, "Quote more of the lines around the one that you mean, or set replace_all.")
    # Fitting `new` to the file's depth would indent a second time what an earlier call has indented.
    if match is Match.INDENTATION and all(file.text[place.start : place.end] == new for place in places):
        raise EditError("That changes nothing: the text is already so.")
    splices: list[Splice] = []
    done = 0
    for place in places:
        if place.start >= done:
            exact = [Splice(place.start, place.end, new)]
            splices += exact if match is Match.EXACT else _loose_splices(file, place, old, new)
            done = place.end
    if match is Match.EXACT:
        return Edited(file.spliced(splices), "")
    loose = tuple(quotation_at(file, place, old) for place in places)
    return Edited(file.spliced(splices), describe_match(file, match, places[0]), loose)


def _bare(text: str) -> str:
    return text.replace("\ufeff", "").replace("\r", "")


def _literal_places(finder: Finder, old: str, new: str, replace_all: bool) -> Found | None:
    file = finder.file
    for match, places in finder.places(old):
        if match is Match.EXACT and len(places) == 1 and _is_under_indented(file, places[0], old, new):
            return Match.INDENTATION, [TextSpan(file.starts[file.line_at(places[0].start)], places[0].end)]
        if file.unterminated and not replace_all:  # the line feed at its end is ours, not the file's
            places = [place for place in places if place.end < len(file.text)] or places
        return match, places
    return None


def _without_shared_blank_ends(old: str, new: str) -> tuple[str, str]:
    above = min(len(text) - len(text.lstrip("\n")) for text in (old, new))
    below = min(max(len(text) - len(text.rstrip("\n")) - 1, 0) for text in (old[above:], new[above:]))
    return old[above : len(old) - below], new[above : len(new) - below]


def _whole_line_places(finder: Finder, old: str) -> Found | None:
    for match, places in finder.places(old, whole_lines=True):
        return Match.TRAILING_SPACE if match is Match.EXACT else match, places
    return None


def _similar_places(file: TextFile, old: str, new: str) -> Found | None:
    place = similar_place(file, old, new, range(len(file.lines)))
    return place and (Match.SIMILARITY, [place if old.endswith("\n") else place._replace(end=place.end - 1)])


def _is_under_indented(file: TextFile, place: TextSpan, old: str, new: str) -> bool:
    """Whether one line, quoted with only part of its indentation, is an exact match by accident."""
    before = file.text[file.starts[file.line_at(place.start)] : place.start]
    one_line = old.startswith(("  ", "\t")) and bool(old.strip()) and "\n" not in old.rstrip("\n")
    return one_line and before.isspace() and ("\n" in new.rstrip("\n") or (not new and old.endswith("\n")))


def _loose_splices(file: TextFile, place: TextSpan, old: str, new: str) -> list[Splice]:
    if not old.endswith("\n") and file.text.startswith("\n", place.end):
        place, old, new = place._replace(end=place.end + 1), old + "\n", new + "\n"
    old_lines, new_lines = split_lines(old), split_lines(new)
    return list(fit(file, place, old_lines, new_lines, differences(old_lines, new_lines)))
