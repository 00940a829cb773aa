"""Dates that are held as text or as integers such as 20240131."""

import re
from dataclasses import dataclass

import polars as pl

from sodagen import tuning
from sodagen.errors import InputError
from sodagen.sql.terms import Part, Sql, Term, call, native, sql

FIELDS = {"%Y": "[12][0-9]{3}", "%m": "(0[1-9]|1[0-2])", "%d": "(0[1-9]|[12][0-9]|3[01])"}


@dataclass(frozen=True)
class Spelling:
    """A date of fixed width. In text, a time may follow it."""

    format: str

    @property
    def example(self) -> str:
        return self.format.replace("%Y", "YYYY").replace("%m", "MM").replace("%d", "DD")

    @property
    def sorts(self) -> bool:
        """Whether the order of the text is the order of the dates, so that a range can filter it."""
        return self.format.startswith("%Y")

    @property
    def pattern(self) -> str:
        body = re.sub("%[Ymd]", lambda field: FIELDS[field[0]], self.format.replace(".", "[.]"))
        return f"^{body}([ T][0-9].*)?$"

    def date_of(self, text: Part) -> Term:
        return call("to_date", sql("SUBSTRING({0}, 1, {1})", text, len(self.example)), self.format)

    def field(self, text: Part, field: str) -> Part:
        """YYYY, MM or DD as a number. A month's date is its first day."""
        digits = sql("SUBSTRING({0}, {1}, {2})", text, self.example.find(field) + 1, len(field))
        return call("digits", digits) if field in self.example else 1

    def date_by_fields(self, text: Part, template: str) -> Sql:
        """For engines whose parser raises on 31 February, when one such row would void a whole scan."""
        made = native(template, *(self.field(text, field) for field in ("YYYY", "MM", "DD")))
        return sql("CASE WHEN {0} THEN {1} END", call("matches", text, self.pattern), made)

    def parse(self, text: pl.Series) -> pl.Series:
        head = text.str.head(len(self.example)).set(~text.str.contains(self.pattern).fill_null(False), None)
        if "%d" in self.format:
            return head.str.to_date(self.format, strict=False)
        return (head + " 01").str.to_date(f"{self.format} %d", strict=False)


SPELLINGS = tuple(
    map(
        Spelling,
        (
            *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y"),
            *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%Y-%m", "%Y%m"),
        ),
    )
)


def fitting_spellings(values: pl.Series, preferred: str | None) -> list[Spelling]:
    """Those that fit the most values, if that is most of them."""
    text = values.drop_nulls().cast(pl.String)
    if not text.str.contains("^[0-9]{2}[0-9./-]{4}").any():
        return []
    # Six or eight digits are far more often a number than a date in a distant year.
    enough = tuning.FORMAT_SHARE * len(text)
    likely = (s for s in SPELLINGS if text.str.contains(s.pattern).sum() >= enough)  # as parsing is slower
    fits = {s: s.parse(text).dt.year().is_between(1900, 2100).sum() for s in likely}
    best = [s for s in fits if fits[s] == max(fits.values()) and fits[s] >= enough]
    return [s for s in best if s.format == preferred] or best


def day_or_month_first(column: str, formats: list[str]) -> InputError:
    options = " or ".join(f"--date-format '{format_}'" for format_ in formats)
    return InputError(f"The dates in {column} could have the day or the month first. Give {options}.")


def look_like_dates(text: pl.Series) -> bool:
    """Nearly all have a year, a month and a day, in some order, and little else."""
    year, number, name = r"(19|20)\d\d", r"\d\d?(st|nd|rd|th)?", r"\p{L}{3,10}\.?"
    gap = r"([-/.,年月]\s?|\s)"
    orders = (
        (year, number, number),
        (number, number, year),
        (year, name, number),
        (number, name, year),
        (name, number, year),
    )
    pattern = rf"^(\p{{L}}{{2,10}},? )?({'|'.join(gap.join(order) for order in orders)})([^\d-].{{0,30}})?$"
    return text.str.strip_chars().str.contains(pattern).sum() > 0.8 * text.count()
