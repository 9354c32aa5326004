"""Validation cards for hierarchical models. Names load on first use, to keep start-up short."""

from importlib import import_module
from typing import Any

_HOMES = {
    "api": ("render", "run", "run_here"),
    "checking": ("check", "simulate"),
    "errors": ("InputError", "ValcardError"),
    "models.bayes": ("HierarchicalModel", "Parameter", "PriorStatistic"),
    "pilot.api": ("fit", "new", "read_data"),
    "publishing": ("publish",),
    "results": ("Results",),
    "scoring.metrics": ("metrics_table",),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"valcard.{home}"), name)
    raise AttributeError(f"module 'valcard' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
