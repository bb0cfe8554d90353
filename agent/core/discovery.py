"""Gathers what the features' modules define."""

import importlib
from typing import TypeVar

T = TypeVar("T")


def defined_in(names: str, kind: type[T]) -> list[T]:
    modules = [importlib.import_module(f"agent.features.{name}") for name in names.split()]
    found = {id(value): value for module in modules for value in vars(module).values() if isinstance(value, kind)}
    return list(found.values())
