"""Rows of the alarming period and of earlier ones, held in memory while an alarm is explained."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from sodagen.common.rounding import plain_number
from sodagen.common.text import as_plain_text
from sodagen.explaining.fault_patterns import Halves, are_swapped, has_copies
from sodagen.explaining.timeframe import Timeframe
from sodagen.formats.periods import Periods
from sodagen.profiling.privacy.detection import WITHIN_TEXT, looks_personal
from sodagen.profiling.privacy.misplaced import are_out_of_place
from sodagen.profiling.stats import number
from sodagen.settings.config import matches
from sodagen.sources.base import DTYPES, for_profile
from sodagen.sql.computed import Field
from sodagen.sql.terms import Term, as_flag, call, chained, in_sample, numbered, sql
from sodagen.table import PLAIN_TYPES, TEXTS, Column, Type

MOST_COLUMNS, MOST_CELLS, MOST_OFFENDERS = 60, 1_200_000, 3000
LONGEST_SHOWN = 60  # characters
TIME = -1  # in `cells`, the column of each row's hour of the day, or day of a longer period
AGO = pl.col("ago")
NOW = AGO == 0


@dataclass(frozen=True)
class Sample:
    timeframe: Timeframe
    columns: Sequence[Column]
    terms: Sequence[Term]  # further numbers: violations as 0 or 1, and the values that checks measure
    rows: pl.DataFrame  # `ago`, `weight`, the columns as c0, c1 and so on, and the terms as t0, t1
    is_personal: Callable[[str], bool]
    is_whole: bool  # no row was left out

    @classmethod
    def take(
        cls,
        timeframe: Timeframe,
        sizes: dict[int, float],
        read: Sequence[str],
        terms: Sequence[Term],
        violations: dict[Term, float],
        is_personal: Callable[[str], bool],
    ) -> "Sample":
        """`sizes` has the periods' rows by lag, and `violations` how many rows meet each condition now."""
        source, columns = timeframe.periods.source, _columns(timeframe.periods, [*read, *timeframe.segments])
        terms = list(dict.fromkeys((*map(as_flag, violations), *terms)))
        rate = min(1, MOST_CELLS / max(1, sum(sizes.values())) / (len(columns) + len(terms)))
        (rows, ago), weight = timeframe.rows(sorted({0, *sizes})), sql("1")
        if rate < 1:
            # A few offenders among millions of rows would be lost in an even sample.
            rare = [one for one, count in violations.items() if count <= MOST_OFFENDERS]
            drawn = in_sample(tuple(columns[:20]), rate)
            rows = rows.where(
                chained("OR", (drawn, *(sql("{0} AND {1}", timeframe.condition(0), one) for one in rare)))
            )
            weight = sql("CASE WHEN {0} THEN {1} ELSE 0 END", drawn, 1 / rate)
        zone = source.settings.timezone.key
        values = [
            ago,
            call("float", weight),
            *(for_profile(c, zone) for c in columns),
            *(call("float", t) for t in terms),
        ]
        schema = {
            **{"ago": pl.Int64(), "weight": pl.Float64()},
            **{f"c{n}": DTYPES[column.type] for n, column in enumerate(columns)},
            **{f"t{n}": pl.Float64() for n in range(len(terms))},
        }
        frame = source.frame(rows.select(*numbered(values)), schema)
        return cls(
            timeframe,
            columns,
            terms,
            frame.with_columns(pl.col(pl.Float64).fill_nan(None)),
            is_personal,
            rate == 1,
        )

    @cached_property
    def is_now(self) -> pl.Series:
        return self.rows["ago"] == 0

    def of(self, term: Term) -> pl.Series:
        """Of a column, or of one of the terms."""
        if term in self.terms:
            return self.rows[f"t{self.terms.index(term)}"]
        return self.rows[f"c{self.columns.index(term)}"]

    def named(self, names: Sequence[str]) -> list[Column]:
        return [column for name in names for column in self.columns if column.name == name]

    def split(self, values: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The filled ones: now, and before."""
        return values.filter(self.is_now).drop_nulls(), values.filter(~self.is_now).drop_nulls()

    def halves(self, column: Column) -> Halves:
        return self.split(self.of(column))

    def usual_count(self, values: pl.Series) -> float:
        """Of the filled ones in an earlier period, on the low side."""
        earlier = self.rows["ago"].filter(~self.is_now & values.is_not_null())
        return number(earlier.unique_counts().quantile(0.25))

    @cached_property
    def clock(self) -> Column | None:
        """The column that tells where in its period a row lies."""
        start, end = self.timeframe.period, self.timeframe.before(-1)
        is_daily, times = self.timeframe.grain.days == 1, (Type.TIMESTAMP, Type.ZONED)
        for column in self.columns if start and end and self.timeframe.grain.days >= 1 else ():
            if column.type in times or (column.type is Type.DATE and not is_daily):
                values = self.of(column).drop_nulls()
                inside = self.split(self.of(column))[0].cast(pl.Date).is_between(start, end, "left")
                if inside.all() and (values.dt.hour() if is_daily else values.dt.day()).n_unique() > 3:
                    return column
        return None

    @cached_property
    def cells(self) -> pl.DataFrame:
        """`row`, `ago`, `column` and `value` as text, for the columns whose values come back."""
        parts = {
            n: values.cast(pl.String)
            for n, column in enumerate(self.columns)
            if column.type not in (Type.FLOAT, Type.DECIMAL, Type.TIMESTAMP, Type.ZONED, Type.DATE)
            if 1 < (values := self.of(column)).n_unique() <= len(values) / 2
        }
        if self.clock:
            times = self.of(self.clock).dt
            parts[TIME] = {1.0: times.hour, 7: times.weekday}.get(
                self.timeframe.grain.days, times.day
            )().cast(pl.String)
        base = self.rows.select("ago", "weight").with_row_index("row")
        cells = [base.with_columns(column=pl.lit(n), value=values) for n, values in parts.items()]
        return pl.concat(cells or [base.clear().with_columns(column=pl.lit(0), value=pl.lit(""))])

    def may_show(self, column: Column) -> bool:
        """A fault can put personal values into any column, so today's are looked at too."""
        if column not in self._shown:
            declared = self.timeframe.periods.source.settings.public_columns
            is_public = any(matches(column.name, name) for name in declared)
            looks = column in self.columns and not is_public and self._looks_personal(column)
            # Only the lock says which columns were found to be personal.
            is_unknown = self.timeframe.periods.file.has_lost_its_lock and not is_public
            is_hidden = self.is_personal(column.name) or is_unknown or looks or self._has_taken_in(column)
            self._shown[column] = not is_hidden
        return self._shown[column]

    def _looks_personal(self, column: Column) -> bool:
        now, before = self.halves(column)
        return looks_personal(column.name, before) or are_out_of_place(column.name, now, before)

    def _has_taken_in(self, column: Column) -> bool:
        """The values of a personal column, by a wrong copy or a swap."""
        return column in self.columns and any(
            has_copies(self.of(column), self.of(other), self.is_now)
            or are_swapped(self.halves(column), self.halves(other))
            for other in self.columns
            if self.is_personal(other.name)
        )

    @cached_property
    def _shown(self) -> dict[Column, bool]:
        return {}

    def _is_a_persons(self, column: Column, text: str) -> bool:
        """A value that earlier periods lack is judged by itself, as it may have come from another column."""
        if column not in self.columns or column.type not in (*TEXTS, Type.INTEGER):
            return False
        is_new = not (self.split(self.of(column))[1].cast(pl.String) == text).any()
        return is_new and looks_personal("value", pl.Series([text]))

    def _is_listed(self, column: Column, text: str) -> bool:
        own = (check for check in self.timeframe.periods.checks if check.columns == (column.name,))
        return not self.is_personal(column.name) and any(
            text in one.rules.get("valid values", ()) for one in own
        )

    def spelt(self, column: Column, value: object) -> str:
        if value is None:
            return "NULL"
        text = plain_number(value) if isinstance(value, float) else str(value)
        may_show = self.may_show(column) or self._is_listed(column, text)
        if not may_show or re.search(WITHIN_TEXT, text) or self._is_a_persons(column, text):
            return "(hidden)"
        text = as_plain_text(f"'{text[:LONGEST_SHOWN]}{'…' if len(text) > LONGEST_SHOWN else ''}'")
        return text if column.type in (Type.TEXT, Type.LABEL) else text[1:-1]


def _columns(periods: Periods, read: Sequence[str]) -> list[Column]:
    """Those that the alarms read first, and fractions last, as they are no place.

    A column that was not profiled may be personal by a tag that nobody has looked up.
    """
    settings, known = periods.source.settings, periods.file.column_types()

    def was_profiled(name: str) -> bool:
        included = any(matches(name, one) for one in settings.include_columns or ["*"])
        excluded = any(matches(name, one) for one in settings.exclude_columns)
        return included and not excluded and (name in known or not known)

    # A column with fields may hold a personal one.
    opened = {column.stored for column in periods.table.computed if isinstance(column, Field)}
    usable = (
        c
        for c in periods.table.readable
        if c.type in PLAIN_TYPES
        and c not in opened
        and (c.name in read or c != c.stored or was_profiled(c.name))
    )
    return sorted(usable, key=lambda c: (c.name not in read, c.type in (Type.FLOAT, Type.DECIMAL)))[
        :MOST_COLUMNS
    ]
