"""What moved between two periods, as text, a frame, CSV and Excel."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from sodagen.checks.grains import period_text
from sodagen.common.rounding import readable
from sodagen.common.text import as_plain_text
from sodagen.reports.sheets import as_csv, save_sheets

SCHEMA = pl.Schema(
    {
        "date": pl.Date,
        "against": pl.Date,
        "column": pl.String,
        "metric": pl.String,
        "value": pl.Float64,
        "against_value": pl.Float64,
        "change_percent": pl.Float64,
        "flagged": pl.Boolean,
        "note": pl.String,
    }
)
MOST_SHOWN = 30  # columns
MOST_NOTES = 3


@dataclass(frozen=True, repr=False)
class Comparison:
    table: str
    frame: pl.DataFrame  # for each date, the columns that moved most come first
    sample_rate: float

    @property
    def flagged(self) -> list[str]:
        return self.frame.filter("flagged")["column"].unique(maintain_order=True).to_list()

    def to_polars(self) -> pl.DataFrame:
        return self.frame

    def to_csv(self) -> str:
        return as_csv(self.frame)

    def save(self, path: str | Path, force: bool = False) -> None:
        """As CSV or Excel, by the file's extension."""
        save_sheets(path, {"Flagged": self.frame.filter("flagged"), "All": self.frame}, force)

    def _lines(self) -> Iterator[str]:
        for pair, rows in self.frame.group_by("date", "against", maintain_order=True):
            day, against = map(period_text, pair)
            columns = rows.partition_by("column", maintain_order=True)
            moved = sum(column["flagged"].any() for column in columns)
            sampled = (
                f", from a sample of {readable(100 * self.sample_rate)}%" if self.sample_rate < 1 else ""
            )
            yield f"{as_plain_text(self.table)}, {day} against {against}{sampled}: {moved:,} flagged"
            yield f"{'':32}{day!s:>16}{against!s:>16}{'change':>12}"
            for column in columns[:MOST_SHOWN]:
                yield f"\n{as_plain_text(column['column'][0])}"
                yield from (f"  ! {as_plain_text(note)}" for note in column["note"].drop_nulls()[:MOST_NOTES])
                for metric, *values, change in column.select(
                    "metric", "value", "against_value", "change_percent"
                ).rows():
                    cells = "".join(f"{'' if value is None else readable(value):>16}" for value in values)
                    percent = "" if change is None else f"{change:+,.1f}%"
                    yield f"  {as_plain_text(metric)[:30]:30}{cells}{percent:>12}".rstrip()
            if len(columns) > MOST_SHOWN:
                yield f"\nand {len(columns) - MOST_SHOWN:,} more columns, which -o FILE.csv or FILE.xlsx has"
            yield ""

    def __repr__(self) -> str:
        return "\n".join(self._lines()).rstrip()

    def _repr_html_(self) -> str:
        return (self.frame.filter("flagged") if self.flagged else self.frame)._repr_html_()
