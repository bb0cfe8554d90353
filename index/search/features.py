"""What is known about each candidate file and fragment, as numbers of about 0 to 1."""

import re
from functools import lru_cache

import numpy as np

from index.languages import language_of
from index.search.candidates import Candidates, scaled
from index.search.matches import Matches, Scores, Sparse, saturated
from index.search.query import Query
from index.store.database import PLACE_BITS
from index.words import name_term, terms_of

Features = dict[str, Scores]

_TEST_OR_SAMPLE = re.compile(
    r"(^|/)(?i:_*(\w+[._-])?(tests?|specs?|testdata|fixtures?|mocks?|examples?|samples?|demos?|bench(es|marks?)?)_*)/"
    r"|(^|/)(test_[^/]*|conftest\.py)$|([._-](tests?|spec)|[a-z0-9](Tests?|Spec))\.\w+$"
)
_FOREIGN = re.compile(
    r"(^|/)(vendor|vendored|third[_-]?party|deps|dist|generated)/|[.-](min|pb|g|generated|lock)\.|\.lock$"
)
_TYPICAL_FILE_BYTES = 12_000


@lru_cache(maxsize=10_000)
def _name_terms(path: str) -> tuple[list[str], str]:
    folder, _, name = path.rpartition("/")
    stem = name.rpartition(".")[0] or name
    if stem in ("__init__", "mod", "index", "init") and folder:
        stem = folder.rpartition("/")[2]
    whole, words = name_term(stem), terms_of(stem)
    return [word for word in words if word != whole] or words, whole


@lru_cache(maxsize=10_000)
def _kind(path: str) -> tuple[bool, bool, bool]:
    return bool(_TEST_OR_SAMPLE.search(path)), language_of(path) in (None, "markdown"), bool(_FOREIGN.search(path))


def _name_match(path: str, rarities: dict[str, float]) -> tuple[float, float]:
    words, whole = _name_terms(path)
    if not words:
        return 0, 0
    hit = {}
    covered = 0.0
    for word in words:
        like = [
            t
            for t in rarities
            if t == word or (min(len(t), len(word)) >= 3 and (t.startswith(word) or word.startswith(t)))
        ]
        if like:
            covered += 1 if word in like else 0.7
            for t in like:
                hit[t] = rarities[t]
    return 1.0 if whole in rarities else covered / len(words), sum(hit.values()) / sum(rarities.values())


def _standard(similarity: Scores) -> Scores:
    """Models differ in their range, so similarity counts in deviations from the candidates' mean."""
    known = similarity[~np.isnan(similarity)]
    if len(known) < 2 or not known.std():
        return np.zeros(len(similarity))
    return np.nan_to_num((similarity - known.mean()) / (4 * known.std()))


def describe(query: Query, matches: Matches, found: Candidates) -> tuple[Features, Features]:
    """The features of the files, and those of the fragments."""

    def best_by_file(values: Scores) -> Scores:
        return Sparse(found.ids, values).grouped(PLACE_BITS, np.maximum).values

    words = matches.fragments.at(found.ids)
    top = words.max() or 1
    lines = np.array([f.end_line - f.start_line + 1 for f in found.fragments], float)
    size = np.array([f.end_byte - f.start_byte for f in found.fragments], float)
    fragments = {
        "words": words / top,
        "words2": (words / top) ** 2,
        "neighbours": (matches.fragments.at(found.ids - 1) + matches.fragments.at(found.ids + 1)) / (2 * top),
        "names": scaled(matches.names.at(found.ids)),
        "defines": np.minimum(matches.defines.at(found.ids), 1),
        "meaning": _standard(found.similarity),
        "first": (found.ids & 65535 == 0) * 1.0,
        "lines": np.log(lines) / 4,
        "size": np.log(size) / 4,
    }
    length = 0.25 + 0.75 * found.file_sizes / _TYPICAL_FILE_BYTES
    whole, cover = np.zeros(len(found.file_ids)), np.zeros(len(found.file_ids))
    for (counts, rarity), r2 in zip(matches.file_counts, matches.rarities.values()):
        whole += rarity * saturated(counts.at(found.file_ids), length)
        cover += r2 * saturated(counts.at(found.file_ids), 3 * length)
    mass = Sparse(matches.fragments.ids, (matches.fragments.values / top) ** 4).grouped(PLACE_BITS, np.add)
    kinds = np.array([_kind(path) for path in found.paths], float)
    name = np.array([_name_match(path, matches.rarities) for path in found.paths])
    defines = best_by_file(fragments["defines"])
    nm = Sparse(matches.names.ids, scaled(matches.names.values) ** 2).grouped(PLACE_BITS, np.add)
    files = {
        "best": best_by_file(fragments["words"]),
        "mass": scaled(np.log1p(mass.at(found.file_ids))),
        "whole": scaled(whole),
        "cover": scaled(cover),
        "names": best_by_file(fragments["names"]),
        "name_mass": scaled(np.log1p(nm.at(found.file_ids))),
        "path": scaled(matches.paths.at(found.file_ids)),
        "file_name": name[:, 0],
        "file_name2": name[:, 0] == 1,
        "asked": name[:, 1],
        "defines": defines * (not query.is_symbol),
        "symbol": defines * query.is_symbol,
        "test": kinds[:, 0] * (not query.wants_tests),
        "prose": kinds[:, 1] * (not query.wants_prose),
        "foreign": kinds[:, 2],
        "size": np.log(np.clip(found.file_sizes, 500, 200_000) / 500) / np.log(400),
        "depth": np.array([p.count("/") for p in found.paths]) / 4,
        "meaning": best_by_file(fragments["meaning"]),
    }
    return files, fragments
