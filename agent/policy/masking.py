"""Hides known token shapes from the model."""

import re

_TOKEN = re.compile(r"\b(sk-[\w-]{20,}|gh[pousr]_\w{30,})")


def mask_secrets(text: str) -> str:
    return _TOKEN.sub("[masked secret]", text)


def holds_mask(text: str) -> bool:
    return "[masked secret]" in text
