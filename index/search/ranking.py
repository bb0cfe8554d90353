"""Orders the candidates: first the best fragment of each of the best few files, then the best fragments anywhere."""

from collections.abc import Mapping

import numpy as np

from index.search.candidates import Candidates
from index.search.features import Features
from index.search.matches import Scores

FILE_WEIGHTS = {
    "best": 2.9,
    "mass": 0.9,
    "whole": 0.7,
    "names": 1.2,
    "path": 1.0,
    "file_name": 2.0,
    "symbol": 1.9,
    "test": -3.3,
    "prose": -2,
    "size": 2.5,
    "meaning": 1.5,
}
FRAGMENT_WEIGHTS = {"words": 5.0, "names": 1.0, "defines": 2.0, "meaning": 2.0}


def weighted(features: Features, weights: Mapping[str, float]) -> Scores:
    return np.sum([weight * features[name] for name, weight in weights.items()], axis=0)


def rank(found: Candidates, files: Features, fragments: Features) -> list[tuple[int, float]]:
    """Each fragment's place among the candidates, and its score, best first."""
    scores = (weighted(files, FILE_WEIGHTS)[found.file_of] + weighted(fragments, FRAGMENT_WEIGHTS)).round(4).tolist()
    order = sorted(range(len(scores)), key=lambda at: (-scores[at], found.paths[found.file_of[at]], at))
    return [(at, scores[at]) for at in order]
