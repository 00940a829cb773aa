"""A file's periods and their rows, worked out from its own SQL, so that edits to that count."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from hashlib import sha256

from sqlglot import exp

from sodagen.checks.base import Metric
from sodagen.checks.grains import GRAINS, Day, Grain, Hour, period_from
from sodagen.checks.measures import ROWS
from sodagen.checks.periods import Scope
from sodagen.common.progress import remark
from sodagen.errors import InputError, SodagenError
from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.reading import computed_in, metric_of, skip_conditions
from sodagen.formats.redirect import Redirect
from sodagen.formats.soda_file import SodaFile
from sodagen.formats.soda_text import PERIOD_VARIABLE
from sodagen.sources.base import Source
from sodagen.sql.parsing import on_one_line, parsed
from sodagen.sql.terms import ALL, Raw, RowSet, Term, as_flag, call, enclosed, numbered, sql
from sodagen.table import PLAIN_TYPES, Table

VARIABLE = re.compile(r"\$\{\s*(?:var\.|soda\.)?(\w+)\s*(?:\|[^}]*)?\}")
PLAIN_VARIABLE = re.compile(r"\$\{\s*(?:var\.)?(\w+)\s*\}")
HASHED_COLUMNS = 60
MOST_PERIODS = 3660  # in one run
DATE_NOT_USED = (
    "The date was not used: these checks have no period, so they judge the whole table as it is now. "
    "To check by date, generate them with --kind events and --date-column."
)


@dataclass(frozen=True)
class Probe:
    rows: int | None = None
    exempt: frozenset[str] = frozenset()  # ids of checks
    checksum: str = ""


class Periods:
    def __init__(self, file: SodaFile, source: Source, table: Table) -> None:
        self.file, self.source, self.checks = file, source, list(file.checks())
        self.table = table.with_computed(computed_in(self.checks, table))
        self.redirect = Redirect(file, source, table)
        self.variables = file.variables

    @cached_property
    def metrics(self) -> list[Metric | None]:
        """Of the checks, in their order."""
        return [metric_of(check, self.table) for check in self.checks]

    @cached_property
    def has_periods(self) -> bool:
        return PERIOD_VARIABLE in self.variables or "CHECK_DATE" in str(self.file.content)

    def covering(self, days: Sequence[date], now: datetime) -> list[date | None]:
        """The periods that these days fall in; with no days, the one that the file would check at `now`."""
        used = set(re.findall(r"\$\{\s*(\w+)\s*\}", str(self.file.content)))
        if unset := sorted(used - {"CHECK_DATE", "NOW", *self.variables, *os.environ}):
            raise InputError(
                f"{self.file.name} uses the variable {unset[0]}, which is not set. "
                "For the period, use CHECK_DATE."
            )
        if not self.has_periods:
            if days:
                remark(f"{self.file.name}: {DATE_NOT_USED}")
            return [None]
        if PERIOD_VARIABLE not in self.variables:
            settings = self.source.settings
            default = now.astimezone(settings.timezone).date() - timedelta(settings.delay)
            return [*(Day().starts_in(days) or [default])]
        if not self.grain.is_timed:
            return [*self._starts(Day().starts_in(days), now)]
        zone = self.source.settings.timezone
        local = (day.astimezone(zone) if isinstance(day, datetime) and day.tzinfo else day for day in days)
        if len(hours := self.grain.starts_in(local)) > MOST_PERIODS:
            raise InputError(
                f"That is {len(hours):,} {self.grain}s, and the limit is {MOST_PERIODS:,}. Give fewer days."
            )
        return [*self._starts(hours, now)]

    @cached_property
    def grain(self) -> Grain:
        """Without its state, a file still shows whether it goes by the hour."""
        if self.file.facts or PERIOD_VARIABLE not in self.variables:
            return GRAINS[self.file.facts.period.get("grain", "day") if self.file.facts else "day"]
        return Hour() if isinstance(self._starts([], datetime.now(UTC))[0], datetime) else Day()

    def _starts(self, days: Sequence[date], now: datetime) -> list[date]:
        instant, found = now.astimezone(UTC).isoformat(), list[str]()
        starts = [
            self._filled(self._redirected(self.variables[PERIOD_VARIABLE]), CHECK_DATE=day, NOW=instant)
            for day in list(map(str, days)) or [""]
        ]
        for first in range(0, len(starts), 100):
            values = tuple(
                sql(f"{{0}} AS p{n}", call("text", Raw(start)))
                for n, start in enumerate(starts[first : first + 100])
            )
            found += self.source.rows(sql("SELECT {0}", values))[0]
        return [*dict.fromkeys(map(period_from, found))]

    def _filled(self, text: str, **given: str) -> str:
        values = {**self.variables, **given}
        return VARIABLE.sub(lambda found: values.get(found[1], found[0]), text)

    def written_out(self, text: str, but: Collection[str] = ()) -> str:
        """With the file's own variables filled in. Those that get their value at a run stay."""

        def value(found: re.Match[str]) -> str:
            name = found[1]
            # In Soda 3 the environment beats the file, except for the names that sodagen keeps from it.
            is_overridden = self.file.version == 3 and name in os.environ and not name.startswith("SODAGEN_")
            if name not in self.variables or name in ("CHECK_DATE", "NOW", *but) or is_overridden:
                return found[0]
            return self.written_out(self.variables[name], (*but, name))

        return PLAIN_VARIABLE.sub(value, text)

    def _redirected(self, text: str) -> str:
        return self.redirect.where_possible(self.written_out(text, but=[PERIOD_VARIABLE]))

    def follows_period(self, text: str) -> bool:
        """Whether SQL has a variable that moves with the period, and not just a person's constant."""
        marks = dict.fromkeys((PERIOD_VARIABLE, "CHECK_DATE", "NOW"), "\0")
        return "\0" in self._filled(self._filled(text, **marks), **marks)

    def on(self, text: str, period: date | None) -> str:
        """A check's SQL on one line, as Soda runs it for that period."""
        given = (
            {PERIOD_VARIABLE: self.source.dialect.print(period), "CHECK_DATE": str(period)} if period else {}
        )
        given["NOW"] = datetime.now(UTC).isoformat(timespec="seconds")
        text = self._filled(self._filled(self._redirected(text), **given), **given)
        return on_one_line(text, self.source.dialect.name)

    def condition(self, text: str, period: date | None) -> Term:
        tree = parsed(text := self.on(text, period), self.source.dialect.name)
        return Raw(text) if isinstance(tree, exp.Paren | exp.And | exp.Predicate) else enclosed(text)

    @property
    def path(self) -> list[str]:
        """The table's, as a contract gives it after the data source."""
        table = self.table
        place = (table.database or table.catalog, table.schema or self.source.dialect.default_schema)
        return [*filter(None, place), table.name]

    def is_main(self, check: ParsedCheck) -> bool:
        return check.dataset == self.file.dataset

    @cached_property
    def scope(self) -> str:
        """The filter that makes a period."""
        filters = [
            text for c in self.checks if self.is_main(c) for text in (self.file.filter_of(c), c.filter)
        ]
        return next(filter(self.follows_period, filters), next(iter(filters), ""))

    @cached_property
    def has_our_filter(self) -> bool:
        """Whether nobody has changed which rows make a period."""
        own = [id_ for id_ in self.file.frame if id_.startswith(("filter", PERIOD_VARIABLE))]
        return bool(
            self.file.lock and not self.file.lock.own_filter and own and all(map(self.file.owns, own))
        )

    def looks_at_period(self, check: ParsedCheck) -> bool:
        return self.is_main(check) and (
            self.scope in (self.file.filter_of(check), check.filter) or self.follows_period(check.sql)
        )

    def rows_of(self, check: ParsedCheck, period: date | None) -> RowSet:
        filters = (
            self.condition(text, period) for text in (self.file.filter_of(check), check.filter) if text
        )
        if self.is_main(check):
            return RowSet(self.table).where(*filters)
        # Another section may spell the same table otherwise.
        table = self._redirected(f"SELECT 1 FROM {check.dataset}").removeprefix("SELECT 1 FROM ")
        return RowSet(Raw(table)).where(*filters)

    def statements(self, period: date | None) -> Iterator[str]:
        """Queries that read all that Soda will, in checking that period."""
        print_ = self.source.dialect.print
        if any(key.startswith("for each") for key in self.file.content) or any(c.others for c in self.checks):
            yield print_(RowSet(self.table).select(ALL))
        for check in (one for one in self.checks if one.kind != "schema"):
            # Only a subquery reads other rows than the check's own.
            own = (text for text in (check.expression, check.violation) if re.search("(?i)select|from", text))
            yield from (f"SELECT {self.on(text, period)}" for text in own)
            yield self.on(check.query, period) or print_(self.rows_of(check, period).select(ALL))

    def value(self, check: ParsedCheck, period: date | None) -> float | None:
        """As Soda would compute it, for a check that sodagen could have written."""
        if check.query:
            query: Term = Raw(self.on(check.query, period))
        elif check.expression:
            query = self.rows_of(check, period).select(Raw(self.on(check.expression, period)))
        elif metric := metric_of(check, self.table):
            query = self.rows_of(check, period).select(metric.expression(Scope(self.table, None)))
        else:
            return None
        return self.source.number(query)

    def probe(self, period: date | None, with_checksum: bool, known_rows: int | None = None) -> Probe:
        """What Soda does not tell: whether the period is empty, and which checks it is exempt from."""
        pairs = zip(self.checks, self.metrics, strict=True)
        exemptions = [(check.id, one) for check, own in pairs for one in self._exemptions(check, own, period)]
        conditions = list(dict.fromkeys(condition for _, condition in exemptions))
        columns = tuple(
            column for column in (*self.table.columns, *self.table.computed) if column.type in PLAIN_TYPES
        )
        hashes = [
            sql("SUM({0})", call("hash", columns[n : n + HASHED_COLUMNS]))
            for n in range(0, len(columns), HASHED_COLUMNS)
            if with_checksum
        ]
        tests = list(map(as_flag, conditions))
        rows = RowSet(self.table).where(self.condition(self.scope or "1 = 1", period))
        query = rows.select(*numbered([ROWS, *tests, *hashes]))
        if known_rows is not None and not hashes:
            # Without an index, counting them again is a whole scan.
            is_dated = not any("COUNT(" in self.source.dialect.print(test).upper() for test in tests)
            query = sql("SELECT {0}", numbered([known_rows, *tests])) if is_dated else query
        try:
            ((count, *found),) = self.source.rows(query)
        except SodagenError:  # Soda will meet the same error, and that is the one to tell
            with suppress(SodagenError):
                self.source.reconnect()
            return Probe()
        holds = dict(zip(conditions, found, strict=False))
        state = count, found[len(tests) :], self.file.content
        checksum = sha256(repr(state).encode()).hexdigest() if with_checksum else ""
        return Probe(int(count), frozenset(id_ for id_, one in exemptions if holds[one]), checksum)

    def _exemptions(self, check: ParsedCheck, metric: Metric | None, period: date | None) -> Iterator[Term]:
        if metric:
            yield from metric.exemptions(Scope(self.table, None, start=period or date.min))
        else:
            yield from skip_conditions(self.on(check.sql, period), self.source.dialect.name)
