"""Soda data-quality checks from a table's name."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sodagen.errors import InputError, ServiceError, SodagenError

if TYPE_CHECKING:
    from sodagen.api import accept, backtest, contract, dbt, odcs, plan, profile, report, suite, ui
    from sodagen.run_api import (
        compare,
        compare_tables,
        failing_rows,
        incident,
        incidents,
        mute,
        overview,
        recheck,
        resolve,
        run,
        status,
    )

__all__ = [
    "InputError", "ServiceError", "SodagenError", "accept", "backtest", "compare", "compare_tables",
    "contract", "dbt", "failing_rows", "incident", "incidents", "mute", "odcs", "overview", "plan", "profile",
    "recheck", "report", "resolve", "run", "status", "suite", "ui",
]  # fmt: skip
_GENERATING = {"accept", "backtest", "contract", "dbt", "odcs", "plan", "profile", "report", "suite", "ui"}


def __getattr__(name: str) -> Any:
    """Each half of the API loads on first use, so that `sodagen --help` needs neither Polars nor DuckDB."""
    if name not in __all__:
        raise AttributeError(f"module 'sodagen' has no attribute {name!r}")
    return getattr(import_module("sodagen.api" if name in _GENERATING else "sodagen.run_api"), name)
