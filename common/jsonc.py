"""JSON as editors allow it: with comments and trailing commas."""

import json
from typing import Any

import rapidjson

_EDITORS = rapidjson.PM_COMMENTS | rapidjson.PM_TRAILING_COMMAS


def parse_jsonc(text: str) -> Any:
    """Raises json.JSONDecodeError, which names the line. Text with nothing but comments is an empty object."""
    try:
        # This mode refuses NaN. So does `allow_nan=False`, but that switches trailing commas off.
        return rapidjson.loads(text, parse_mode=_EDITORS, number_mode=rapidjson.NM_NATIVE)
    except rapidjson.JSONDecodeError as error:
        place, _, problem = str(error).partition(": ")
    if problem == "The document is empty.":
        return {}
    offset = int(place.split()[-1])  # in bytes
    raise json.JSONDecodeError(problem.removesuffix("."), text, len(text.encode()[:offset].decode(errors="ignore")))
