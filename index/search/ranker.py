"""Orders the candidates: first the best fragment of each of the best few files, then the best fragments anywhere.

Two linear scores decide, one for "which file is this about" and one for "which lines". Their weights were fitted on
labelled queries; docs/performance.md says how.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from index.search.candidates import SearchCandidates
from index.search.features import Features
from index.search.sparse import Scores

FILE_WEIGHTS = {
    "words": 1.4,
    "meaning": 2.0,
    "whole file": 1.6,
    "density": 0.6,
    "mass of words": 0.5,
    "mass of names": 1.0,
    "defines a compound": 1.6,
    "defines the symbol": 4.0,
    "holds the symbol": 3.0,
    "size": 1.5,
    "its name in the query": 2.3,
    "the query in its name": 1.8,
    "aside": -4.4,
    "prose": -3.6,
}
FRAGMENT_WEIGHTS = {
    "words": 3.0,
    "words in its path": -2.9,
    "meaning": 1.5,
    "neighbours": 0.5,
    "names": 0.7,
    "defines the symbol": 8.0,
    "holds the symbol": 3.0,
    "lines": -0.6,  # a longer fragment is likelier to hold the answer, but not by as much as it costs to read
}
# What a fragment's score takes from its file.
CONTEXT_WEIGHTS = {
    "words": 2.0,
    "meaning": 1.8,
    "whole file": 1.7,
    "defines a name": 1.2,
    "size": -1.2,
    "its name in the query": 1.7,
    "the query in its name": 2.0,
    "aside": -5.4,
    "prose": -4.4,
}

LEADING_FILES = 4
LEADING_MARGIN = 5.0  # a file that scores this far below the best does not lead
_SCORE_SPREAD = 4.0


class Ranked(NamedTuple):
    place: int  # among the candidates
    merit: float  # of the fragment itself
    score: float  # from 1 down towards 0, in the order of the ranking


def weighted(features: Features, weights: Mapping[str, float]) -> Scores:
    scores: Scores = np.sum([weight * features[name] for name, weight in weights.items()], axis=0)
    return scores.round(6)  # so that equals are equal, and go by path


def rank(found: SearchCandidates, files: Features, fragments: Features) -> list[Ranked]:
    file_scores = weighted(files, FILE_WEIGHTS)
    scores = weighted(fragments, FRAGMENT_WEIGHTS) + weighted(files, CONTEXT_WEIGHTS)[found.file_of]
    by_path = np.argsort(sorted(range(len(found.paths)), key=found.paths.__getitem__))
    order = np.lexsort((by_path[found.file_of], -scores))
    leading = np.lexsort((by_path, -file_scores))[:LEADING_FILES]
    leading = leading[file_scores[leading] >= file_scores.max() - LEADING_MARGIN]
    leaders = [order[np.argmax(found.file_of[order] == file)] for file in leading]
    followers = order[~np.isin(order, leaders)]
    behind = np.concatenate((file_scores[leading] - file_scores.max(), scores[followers] - scores.max()))
    shown = np.exp(np.minimum.accumulate(behind) / _SCORE_SPREAD).round(3)
    places = np.concatenate((leaders, followers))
    return list(map(Ranked, places.tolist(), scores[places].tolist(), shown.tolist()))
