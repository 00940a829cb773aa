"""A profile as a table: one line for each metric, with its value in each window."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from math import isfinite
from typing import Any

import polars as pl

from sodagen.common.text import as_plain_text
from sodagen.profiling.profile import ColumnProfile, Profile, Role
from sodagen.profiling.stats import Stats
from sodagen.reports.pages import render
from sodagen.reports.sheets import as_csv

WINDOWS = ("window_1", "window_2", "window_3")
WHOLE_TABLE = "(table)"


@dataclass(frozen=True)
class ProfileTable:
    """What may be shown of a profile. It holds no rows, and no value of a personal column."""

    table: str
    windows: str
    sample_rate: float
    rows: dict[str, list[Any]]  # metrics of the whole table
    columns: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, profile: Profile) -> "ProfileTable":
        plan = profile.plan
        columns = {
            column.name: {
                "type": column.column.declared,
                "role": str(column.role),
                "format": column.meaning.format.name if column.meaning.format else None,
                "personal": column.personal,
                "metrics": _by_metric([_shown(column, stats) for stats in column.windows]),
            }
            for column in profile.columns
        }
        rows = _by_metric([asdict(stats) for stats in profile.windows])
        return cls(str(plan.scope.table), plan.choices["windows"].value, plan.sample_rate, rows, columns)

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2, ensure_ascii=False) + "\n"

    def to_polars(self) -> pl.DataFrame:
        lines = [
            (name, metric, *(None if v is None else str(v) for v in values))
            for name, metric, values in self._lines()
        ]
        return pl.DataFrame(
            lines, schema=dict.fromkeys(("column", "metric", *WINDOWS), pl.String), orient="row"
        )

    def to_csv(self) -> str:
        return as_csv(self.to_polars())

    def _lines(self) -> Iterator[tuple[str, str, list[Any]]]:
        yield from ((WHOLE_TABLE, metric, values) for metric, values in self.rows.items())
        for name, column in self.columns.items():
            yield from ((name, fact, [column[fact]] * 3) for fact in ("role", "format") if column[fact])
            yield from ((name, metric, values) for metric, values in column["metrics"].items())

    def _repr_html_(self) -> str:
        return render(
            "notebook", title=f"{self.table}: {self.windows}", profile=self, columns=len(self.columns)
        )

    def __str__(self) -> str:
        lines = [
            f"{self.table}: {self.windows}"
            + (f", sampled at {self.sample_rate:g}" if self.sample_rate < 1 else "")
        ]
        lines += _aligned(self.rows)
        for name, column in self.columns.items():
            facts = (
                column["type"].partition("(")[0],
                column["role"],
                column["format"],
                column["personal"] and "personal",
            )
            lines += [
                "",
                f"{as_plain_text(name)}: {', '.join(filter(None, facts))}",
                *_aligned(column["metrics"]),
            ]
        return "\n".join(lines)


def _aligned(metrics: dict[str, list[Any]]) -> Iterator[str]:
    for metric, values in metrics.items():
        yield f"  {as_plain_text(metric)[:34]:34}" + "".join(
            f"{'' if v is None else v!s:>21}" for v in values
        )


def _by_metric(windows: list[dict[str, Any]]) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for window in windows for name, value in window.items() if value is not None)
    return {
        name: [_rounded(w.get(name, 0 if name.startswith("share of") else None)) for w in windows]
        for name in names
    }


def _rounded(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    if value.is_integer() and abs(value) < 1e15:
        return int(value)
    if not isfinite(value):
        return None
    return round(value, 4) if 1 < abs(value) < 1e15 else float(f"{value:.5g}")


def _shown(column: ColumnProfile, stats: Stats) -> dict[str, Any]:
    metrics = asdict(stats)
    spread, categories = metrics.pop("spread") or {}, metrics.pop("categories")
    if column.is_text:
        spread = {f"length_{name}": value for name, value in spread.items()}
    elif column.personal:
        spread = {}
    elif column.role is Role.TIME:
        moments = {
            name: _moment(days) for name, days in spread.items() if name not in ("sum", "stddev", "outliers")
        }
        spread = moments | {"stddev_days": spread.get("stddev"), "outliers": spread.get("outliers")}
    shares = (
        {} if column.personal else {f"share of {value[:80]!r}": share for value, share in categories.items()}
    )
    return metrics | spread | shares


def _moment(days: float) -> str | None:
    try:
        return (
            (datetime(1970, 1, 1) + timedelta(seconds=round(days * 86_400)))
            .isoformat(" ")
            .removesuffix(" 00:00:00")
        )
    except OverflowError:
        return None
