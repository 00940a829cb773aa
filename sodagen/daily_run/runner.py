"""One file after another: its periods in Soda, and what the store adds of its past and size."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from sodagen.common.progress import remark, steps
from sodagen.errors import InputError, ServiceError, SodagenError
from sodagen.explaining.explain import explained
from sodagen.formats.loading import parts_of
from sodagen.formats.periods import DATE_NOT_USED, Periods
from sodagen.recording.keeping import Checked
from sodagen.recording.moves import follow_move
from sodagen.recording.past import Past, look_back
from sodagen.recording.sizes import size_result
from sodagen.recording.store.database import refuse_bad_store, store_if_any
from sodagen.recording.store.history import newest_followed, stream_ends
from sodagen.running.cells import unreadable_cells
from sodagen.running.checking import Checker
from sodagen.running.context import starts_at
from sodagen.running.disclosure import safe_error
from sodagen.running.results import RUNNING, UNKNOWN_SOURCE, Report, Result
from sodagen.running.shared_pass import SharedPass
from sodagen.running.target import Target
from sodagen.settings.model import Settings

MOST_AT_ONCE = 30  # periods that are caught up on before their alerts go out


@dataclass(frozen=True)
class Request:
    days: Sequence[date] = ()  # none for the period that each file checks by default
    now: datetime | None = None
    table: Any = None
    only_new: bool = False
    hours: Sequence[date] = ()  # in place of the days, for a file that goes by the hour
    catches_up: bool = False  # on the periods since the newest that the store has, and repeats none
    may_spread: bool = False  # over processes, each of which imports the program's main module again
    share: tuple[int, int] = (0, 1)  # of each file's periods: which one, and of how many


class Runner:
    def __init__(self, request: Request, checker: Checker, alone: bool) -> None:
        self.request, self.checker, self.alone = request, checker, alone
        self.now = request.now or datetime.now(UTC)
        self.done: set[Path] = set()
        self.has_lost_store = False
        refuse_bad_store(checker.settings)
        if checker.settings.publish and not checker.settings.catalog_url:
            raise InputError("--publish needs OpenMetadata's address. Set SODAGEN_CATALOG_URL.")

    def reports(self, first: Path) -> Iterator[Checked]:
        """For the file and its further parts. Among several, one that cannot be read stops no other."""
        try:
            parts = [(path, file) for path, file in parts_of(first) if path not in self.done]
            self.done.update(path for path, _ in parts)
            if empty := next((file for _, file in parts if not any(file.checks())), None):
                raise InputError(f"{empty.name} has no checks. Add some, or leave it out.")
            targets = [Target(file, path, self.request.table, self.checker.options) for path, file in parts]
        except InputError as error:
            if self.alone:
                raise
            blank = Report(self.checker.shown(first), UNKNOWN_SOURCE, first.stem, None)
            yield _failed(blank, error, self.checker.settings)
            return
        for target in targets:
            try:
                yield from self._checked(target)
            except (ServiceError, InputError) as error:
                if self.alone and isinstance(error, InputError) and not target.is_settled:
                    raise
                yield _failed(self.checker.blank_report(target), error, target.settings)

    def _checked(self, target: Target) -> Iterator[Checked]:
        with target.opened() as (source, table):
            periods = Periods(target.file, source, table)
            times = (periods.grain.is_timed and self.request.hours) or self.request.days
            note = DATE_NOT_USED if times and not periods.has_periods else None
            covered = periods.covering(() if note else times, self.now)
            if self.request.catches_up and not (covered := self._unchecked(target, periods, covered[0])):
                return
            self._resume(target, periods, min(filter(None, covered), default=None))
            (share, shares), last = self.request.share, max(filter(None, covered), default=None)
            if not (
                covered := covered[len(covered) * share // shares : len(covered) * (share + 1) // shares]
            ):
                return
            self.checker.soda_for(periods)  # it loads while the past is read
            shared = SharedPass(periods, covered)
            past = self._past(target, shared, last if last in covered else None)
            size, sized = self._size(target, periods, last) if last in covered else (None, None)
            asked = steps(covered, f"Checking {table}")
            for report in self.checker.reports(
                target, periods, asked, self.request.only_new, explained, shared
            ):
                own = past if report.period == last else None
                more = (*unreadable_cells(periods, report), *([own.result] if own and own.result else ()))
                about = {**report.context.about, **({"followed": True} if self.request.catches_up else {})}
                if size and report.period == last:
                    about["bytes"], more = size, (*more, *filter(None, [sized]))
                report = replace(report, context=replace(report.context, about=about))
                doubtful = past.doubtful if past else frozenset()
                whole = replace(report, results=(*report.results, *more), note=note, doubtful=doubtful)
                yield Checked(whole, source.settings, table, target, own.seen if own else None)

    def _unchecked(self, target: Target, periods: Periods, due: date | None) -> list[date | None]:
        if not due:
            raise InputError(f"{target.file.name} has no periods to follow. Run it without --follow.")
        store = store_if_any(self.checker.settings)
        newest = newest_followed(store, self.checker.blank_report(target)) if store else None
        behind = periods.grain.between(newest, due) if newest else 1
        return [periods.grain.shift(due, n + 1 - behind) for n in range(min(behind, MOST_AT_ONCE))]

    def _resume(self, target: Target, periods: Periods, first: date | None) -> None:
        if first and periods.table.is_stream and not self.checker.settings.no_store:
            with suppress(SodagenError, OSError):  # the store's trouble is told when the results are kept
                if store := store_if_any(self.checker.settings):
                    blank = self.checker.blank_report(target)
                    periods.source.resume(stream_ends(store, blank, starts_at(periods, first, 0)))

    def _size(self, target: Target, periods: Periods, last: date | None) -> tuple[int | None, Result | None]:
        if target.copy or self.checker.settings.no_store or self.has_lost_store:
            return None, None
        try:
            size, store = periods.source.size(periods.table), store_if_any(self.checker.settings)
            return size, size_result(
                store, self.checker.blank_report(target), last, size
            ) if store and size else None
        except SodagenError:  # this user may not read such metadata
            with suppress(SodagenError):
                periods.source.reconnect()
            return None, None

    def _past(self, target: Target, shared: SharedPass, last: date | None) -> Past | None:
        """A store that fails is told of when the results are kept, and a table that fails by Soda."""
        if self.checker.settings.no_store or self.has_lost_store:
            return None
        try:
            if store := store_if_any(settings := self.checker.settings):
                follow_move(store, settings.project, self.checker.blank_report(target))
        except (SodagenError, OSError):
            self.has_lost_store = True
            return None
        try:
            return (
                look_back(store, self.checker.blank_report(target), shared, last)
                if last and not target.copy
                else None
            )
        except SodagenError as error:
            cause = safe_error(str(error), target.settings)
            remark(f"Earlier periods of {shared.periods.table} were not looked at. {cause}")
            with suppress(SodagenError):
                shared.periods.source.reconnect()
            return None


def _failed(blank: Report, error: Exception, settings: Settings) -> Checked:
    result = Result(RUNNING, "error", detail=safe_error(str(error), settings))
    return Checked(replace(blank, results=(result,)), settings)
