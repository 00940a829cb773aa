"""One file in real Soda: the schema first, then all that can still run."""

import re
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Any

import polars as pl

from sodagen.checkfile import SodaFile
from sodagen.checkfile.metrics import columns_read
from sodagen.checkfile.written import Written
from sodagen.monitor.explaining import rows_query, safe_error, shows_values
from sodagen.monitor.periods import Periods, Probe, exemption_of
from sodagen.monitor.results import RUNNING, Outcome, Result
from sodagen.monitor.selection import MARK, mark_for, only
from sodagen.monitor.soda import Scan, Scanned, Soda
from sodagen.monitor.target import dataset_for
from sodagen.profiling.personal import WITHIN_TEXT, is_personal
from sodagen.settings import columns_meant

# The checks that still judge when a period is empty: Soda's kinds, and our ids.
VOLUME = re.compile(r"row_count.*|freshness|(recently_)?loaded|(set_)?rows|trend")
MOST_SCANS = 24  # of one period, when some meet errors


class Checker:
    def __init__(self, file: SodaFile, periods: Periods, soda: Soda, data: Mapping[str, Any]) -> None:
        self.file, self.periods, self.soda, self.data = file, periods, soda, data
        self.source, self.table = periods.source, periods.table
        self.checks = list(file.checks())
        settings = self.source.settings
        personal = (
            *(file.state.personal if file.state else ()),
            *(column.name for column in columns_meant(self.table, settings.personal_columns, settings)),
            *(
                column.name
                for column in self.table.columns
                if is_personal(column, pl.Series([], dtype=pl.String))
            ),
        )
        self.personal = {name.casefold() for name in personal}

    def results(self, period: date | None, probe: Probe) -> tuple[Result, ...]:
        schema = {place for place, check in enumerate(self.checks) if check.kind == "schema"}
        first = self._scan(schema, period, with_others=False) if schema else Scan((), ())
        changed = any(found.outcome == "fail" for found in first.results)
        # One dropped column would void every check that shares a query with it.
        doomed = {place for place in range(len(self.checks)) if changed and self._reads_missing(place)}
        rest = [place for place in range(len(self.checks)) if place not in schema | doomed]
        # So would one that has changed its type, if a check then meets an error.
        suspect = [place for place in rest if changed and self._reads_retyped(place)]
        scanned, errors = list(first.results), list(first.errors)
        at_fault: dict[int, str] = {}
        groups, tries = (
            deque([[place for place in rest if place not in suspect], *[suspect] * bool(suspect)]),
            0,
        )
        while groups:
            group, tries = groups.popleft(), tries + 1
            scan = self._scan(group, period, with_others=tries == 1)
            scanned += scan.results
            done = {found.name for found in scan.results if found.outcome != "skipped"}
            left = [place for place in group if mark_for(place) not in done]
            if scan.errors and len(group) == 1 and left:
                at_fault[left[0]] = scan.errors[0]
            # Halving finds the check at fault, unless the fault is in the connection or the filter.
            elif scan.errors and left and probe.rows is not None and tries + len(groups) < MOST_SCANS:
                groups += filter(None, (left[: len(left) // 2], left[len(left) // 2 :]))
            else:
                errors += scan.errors
        by_place = {int(mark[1]): found for found in scanned if (mark := MARK.fullmatch(found.name))}
        results = [
            self._result(check, by_place.get(place), period, probe) for place, check in enumerate(self.checks)
        ]
        results += [
            self._result(Written("", name=s.name), s, period, probe)
            for s in scanned
            if not MARK.fullmatch(s.name)
        ]
        results = list(_with_causes(results, explained=changed or bool(errors)))
        outcome: Outcome = "skipped" if changed else "error"
        for place, error in at_fault.items():
            results[place] = replace(
                results[place], outcome=outcome, detail=f"{self._cause(error)}. Correct the check."
            )
        return (*results, *(Result(RUNNING, outcome, detail=self._cause(error)) for error in errors[:1]))

    def _cause(self, error: str) -> str:
        return safe_error(
            MARK.sub(lambda mark: self.checks[int(mark[1])].title, error), self.source.settings
        ).rstrip(".")

    def _scan(self, places: Collection[int], period: date | None, with_others: bool) -> Scan:
        if not places and not (with_others and any(key.startswith("for each") for key in self.file.content)):
            return Scan((), ())
        dataset = dataset_for(self.file, self.source, self.table)
        with self.source.lent_to_soda():
            return self.soda.scan(only(self.file, set(places), dataset, with_others), self.data, period)

    @cached_property
    def _retyped(self) -> set[str]:
        expected = self.file.column_types()
        return {c.name for c in self.table.columns if not c.declared.startswith(expected.get(c.name, ""))}

    def _reads_retyped(self, place: int) -> bool:
        return not self._retyped.isdisjoint(
            columns_read(self.checks[place], self.table, self.source.dialect.name)
        )

    def _reads_missing(self, place: int) -> bool:
        check, present = self.checks[place], {column.name.casefold() for column in self.table.columns}
        filtered = replace(check, filter=check.filter or self.periods.filter_of(check))
        read = (
            columns_read(filtered, self.table, self.source.dialect.name)
            if self.periods.is_main(check)
            else []
        )
        return not present.issuperset(map(str.casefold, read))

    def _result(self, check: Written, scanned: Scanned | None, period: date | None, probe: Probe) -> Result:
        column = next(iter(check.columns), None) if check.kind != "schema" else None
        result = Result(
            re.sub(WITHIN_TEXT, "…", check.title),
            scanned.outcome if scanned else "skipped",
            column or self._column_of(check),
            warn_limit=check.limits.get("warn"),
            fail_limit=check.limits.get("fail"),
        )
        if scanned and (reason := self._inapplicable(check, scanned, probe)):
            return replace(result, outcome="not applicable", detail=reason)
        if not scanned or check.kind == "schema":
            return replace(result, detail=scanned.detail or None if scanned else None)
        ours = (
            self.file.state
            and check.label in self.file.state.wrote
            and "__set_" not in check.label
            and "template" not in check.label
        )
        if ours or not shows_values(check, self.personal, self.source.dialect.name):
            result = replace(result, value=scanned.value)
        problem = result.outcome in ("warn", "fail") and check.dataset
        return replace(result, query=rows_query(check, self.periods, period)) if problem else result

    def _column_of(self, check: Written) -> str | None:
        quoted = re.findall(r'["`]([^"`]+)["`]', check.sql) if "__" in check.label else []
        own = [
            name
            for name in quoted
            if re.sub("[^a-z0-9]+", "_", name.lower()).strip("_")
            == check.label.rpartition("__")[0].strip("_")
        ]
        return next(iter(own or quoted), None)

    def _inapplicable(self, check: Written, scanned: Scanned, probe: Probe) -> str | None:
        if scanned.outcome == "pass" and exemption_of(check) in probe.exempt:
            return "The check exempts this period."
        in_period = (
            self.periods.scope_of(self.checks) in (self.periods.filter_of(check), check.filter)
            or "${" in check.sql
        )
        judges = check.kind == "schema" or VOLUME.fullmatch(check.kind) or VOLUME.fullmatch(check.label)
        # A query may look at other periods or tables, so its alarm stands.
        alarms = check.query and scanned.outcome in ("warn", "fail")
        if probe.rows == 0 and in_period and not alarms and (not judges or scanned.outcome == "skipped"):
            return "There are no rows."
        return None


def _with_causes(results: list[Result], explained: bool) -> Iterator[Result]:
    """A check that was not evaluated is an error, unless another result stops the run and says why."""
    failed = {result.column for result in results if result.outcome == "fail" and result.column}
    seen: dict[str, int] = {}
    for result in results:
        seen[result.name] = seen.get(result.name, 0) + 1
        if seen[result.name] > 1:
            result = replace(result, name=f"{result.name} ({seen[result.name]})")
        if result.outcome != "skipped":
            yield result
        elif explained or result.column in failed:
            yield replace(
                result, detail="It could not be evaluated, for the reason that another check gives."
            )
        else:
            yield replace(
                result,
                outcome="error",
                detail="It was not evaluated: its metric has no value. Is its column empty?",
            )
