"""An entry of a list that the user picks from."""

from dataclasses import dataclass
from typing import Generic, TypeVar

Value = TypeVar("Value")


@dataclass(frozen=True)
class Choice(Generic[Value]):
    value: Value
    label: str
    detail: str = ""
