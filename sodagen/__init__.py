"""Soda data-quality checks from a table's name."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sodagen.errors import InputError, ServiceError, SodagenError

if TYPE_CHECKING:
    from sodagen.api import backtest, contract, plan, profile, suite, ui

__all__ = [
    "InputError",
    "ServiceError",
    "SodagenError",
    "backtest",
    "contract",
    "plan",
    "profile",
    "suite",
    "ui",
]


def __getattr__(name: str) -> Any:
    """The API loads on first use, so that `sodagen --help` needs neither Polars nor DuckDB."""
    if name in __all__:
        return getattr(import_module("sodagen.api"), name)
    raise AttributeError(f"module 'sodagen' has no attribute {name!r}")
