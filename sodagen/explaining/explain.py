"""A period's results, with each alarm explained and those of one cause together."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date
from itertools import chain

from polars.exceptions import PanicException

from sodagen.checks.measures import ROWS
from sodagen.checks.members import ByMember
from sodagen.checks.traits import Symptom
from sodagen.common.progress import remark
from sodagen.common.text import as_plain_text
from sodagen.errors import SodagenError
from sodagen.explaining import loads, past_rows, segments, totals, values
from sodagen.explaining.alarm import Alarm
from sodagen.explaining.causes import by_cause, shows_the_fault
from sodagen.explaining.fault_patterns import are_swapped
from sodagen.explaining.figures import aggregates_for, figures_of, value_in_words
from sodagen.explaining.sample import Sample
from sodagen.explaining.timeframe import Timeframe
from sodagen.explaining.wording import listed
from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.reading import columns_read, metric_of
from sodagen.generating.merging.schema import SchemaChange
from sodagen.running.judging import Judge
from sodagen.running.results import Result
from sodagen.sql.terms import ALL, RowSet, count_where

MOST_EXPLAINED = 24  # alarms. The others are grouped by their columns alone
MOST_FOLLOWED = 3  # causes whose start is looked for, and checks whose members are looked up
FURTHEST_BACK = 7  # periods


def explained(results: Sequence[Result], judge: Judge, period: date | None) -> tuple[Result, ...]:
    checks, alarms = judge.periods.checks, []
    for check, result in zip(checks, results, strict=False):
        if result.outcome in ("warn", "fail"):
            alarms.append(_alarm(check, result, judge))
    if not alarms:
        return tuple(results)
    timeframe, told = Timeframe(judge.periods, period), dict[str, Result]()
    with _costing_no_result(judge):
        _examine(alarms, timeframe, judge)
    with _costing_no_result(judge):
        causes = _with_schema(by_cause(alarms), judge)
        told = {alarm.result.id: _told(alarm, cause, timeframe) for cause in causes for alarm in cause}
    return tuple(told.get(result.id, result) for result in results)


@contextmanager
def _costing_no_result(judge: Judge) -> Iterator[None]:
    try:
        yield
    except (Exception, PanicException) as error:
        remark(f"The alarms of {judge.periods.table} could not all be explained ({type(error).__name__}).")
        with suppress(SodagenError):
            judge.periods.source.reconnect()


def _alarm(check: ParsedCheck, result: Result, judge: Judge) -> Alarm:
    periods = judge.periods
    is_ours = periods.looks_at_period(check) or not periods.scope
    metric = metric_of(check, periods.table) if is_ours and check.filter in ("", periods.scope) else None
    read = (
        []
        if check.kind == "schema"
        else columns_read(replace(check, filter=""), periods.table, periods.source.dialect.name)
    )
    columns = sorted(read, key=lambda name: name != result.column)
    alarm = Alarm(result, check, metric if metric and metric.base.has_history else None, tuple(columns))
    alarm.figures = value_in_words(alarm, metric) if metric else ""
    return alarm


def _examine(alarms: Sequence[Alarm], timeframe: Timeframe, judge: Judge) -> None:
    for alarm in (one for one in alarms if not one.metric):
        totals.explain(alarm, judge, timeframe.period)
        if timeframe.period:
            past_rows.explain(alarm, timeframe.periods, timeframe.period)
    known = sorted((one for one in alarms if one.metric), key=lambda one: one.result.outcome != "fail")
    by_lag: dict[int, list[Alarm]] = {}
    for alarm in known[:MOST_EXPLAINED]:
        by_lag.setdefault(alarm.metric.late_by if alarm.metric else 0, []).append(alarm)
    for lag, own in by_lag.items():
        # The periods to compare with lie before the fault began.
        lasted = _lasted(own[0], timeframe)
        _examine_together(own, replace(timeframe, period=timeframe.before(lag)), lasted, judge)
        for alarm in own:
            alarm.rows = alarm.rows and (alarm.rows[0] + lag, alarm.rows[1])
            if lag:  # its rows are another period's, so they cannot be matched with the others'
                alarm.bad = alarm.place = None
    for lead, *_ in by_cause(alarms)[:MOST_FOLLOWED] if timeframe.period else ():
        _lasted(lead, timeframe)


def _lasted(alarm: Alarm, timeframe: Timeframe) -> int:
    """For how many periods before this one it has alarmed."""
    is_timeless = alarm.check.query and not timeframe.periods.follows_period(alarm.check.query)
    if (
        alarm.since
        or is_timeless
        or not timeframe.period
        or not timeframe.periods.looks_at_period(alarm.check)
    ):
        return 0
    lasted, value = 0, None
    for lag in range(1, FURTHEST_BACK + 1):
        value = timeframe.periods.value(alarm.check, before := timeframe.before(lag))
        if value is not None and value not in alarm.band:
            lasted = lag
        elif timeframe.periods.probe(before, with_checksum=False).rows != 0:  # a weekend ends no fault
            break
    if lasted:
        alarm.began = timeframe.before(lasted)
        alarm.since = f"It has alarmed since {alarm.began}{', or longer' if lasted == FURTHEST_BACK else ''}"
    elif value is not None:
        alarm.since = f"The {timeframe.grain} before was in order"
    return lasted


def _examine_together(alarms: Sequence[Alarm], timeframe: Timeframe, lasted: int, judge: Judge) -> None:
    spans = timeframe.grain.spans
    recent = [lag + lasted for lag in spans.baselines[-1]]
    like = [lag for lag in spans.baselines[0] if lag > lasted] or recent
    lags = sorted({0, *recent, *like}) if timeframe.period else [0]
    bases = [alarm.base for alarm in alarms if alarm.base]
    violations = [base.bad_rows for base in bases if base.bad_rows]
    found = timeframe.totals(
        lags, [*(one for alarm in alarms for one in aggregates_for(alarm)), *map(count_where, violations)]
    )
    like = [lag for lag in like if lag in found[ROWS]] or [lag for lag in found[ROWS] if lag]
    for alarm in alarms:
        alarm.figures = figures_of(alarm, found, like) or alarm.figures
    sample = Sample.take(
        timeframe,
        found[ROWS],
        [name for alarm in alarms for name in alarm.columns],
        [base.level_of for base in bases if base.level_of],
        {one: found[count_where(one)].get(0, 0) for one in violations},
        judge.is_personal,
    )
    for alarm in alarms:
        if alarm.is_of_the_load:
            loads.explain(alarm, sample, like)
        elif sample.is_now.any():
            values.explain(alarm, sample)
        # Unless it is a level, it may be one row's value, and that may have come from a personal column.
        is_one_value = alarm.base and alarm.base.shows.result and alarm.symptom is not Symptom.LEVEL
        if is_one_value and not all(map(sample.may_show, sample.named(alarm.columns))):
            alarm.result, alarm.figures, alarm.rows = replace(alarm.result, value=None), "", None
    _mark_swaps(alarms, sample)
    by_member = [(alarm, alarm.base) for alarm in alarms if isinstance(alarm.base, ByMember)]
    for alarm, metric in by_member[:MOST_FOLLOWED] if sample.is_now.any() else ():
        segments.explain(alarm, sample, metric)


def _mark_swaps(alarms: Sequence[Alarm], sample: Sample) -> None:
    own = [alarm for alarm in alarms if not alarm.is_of_the_load and alarm.result.column]
    for column in sample.named(list(dict.fromkeys(alarm.columns[0] for alarm in own if alarm.columns))[:4]):
        others = (one for one in sample.columns if one != column)
        if other := next(
            (one for one in others if are_swapped(sample.halves(column), sample.halves(one))), None
        ):
            pair = tuple(sorted((column.name, other.name)))
            for alarm in (one for one in own if one.columns[:1] in (pair[:1], pair[1:])):
                alarm.at_fault, alarm.is_new = pair, True
                if alarm.place:  # a swap shows only when most rows have it, so that place is none
                    alarm.place, alarm.named, alarm.where, alarm.rows = None, {}, "", None
                alarm.looks_like = as_plain_text("It looks as if {} and {} were swapped".format(*pair))


def _with_schema(causes: list[list[Alarm]], judge: Judge) -> list[list[Alarm]]:
    """A column that is gone or has another type is the cause of what its checks then find."""
    if not (schema := next((cause for cause in causes if cause[0].check.kind == "schema"), None)):
        return causes
    change = SchemaChange.of(judge.periods.file, judge.periods.source, judge.periods.table)
    theirs = [cause for cause in causes if any(change.cause(alarm.columns) for alarm in cause)]
    known = judge.periods.file.column_types()
    if change.gone and (new := [as_plain_text(c.name) for c in change.table.columns if c.name not in known]):
        schema[0].what = f"New, and perhaps its new name: {listed(new)}"
    joined = sorted(chain(schema, *theirs), key=lambda alarm: alarm.result.outcome != "fail")
    return [joined, *(cause for cause in causes if cause is not schema and cause not in theirs)]


def _told(alarm: Alarm, cause: Sequence[Alarm], timeframe: Timeframe) -> Result:
    """The first of a cause speaks for it, with what any of the others has found."""
    if alarm is cause[0]:
        # A warning that shows the fault itself knows more than a failure that follows from it.
        witnesses = [one for one in cause if shows_the_fault(one)] or [
            one for one in cause if one.is_of_the_load or not alarm.is_of_the_load
        ]
        found = next((one for one in witnesses if one.named), witnesses[0])
        if alarm not in witnesses:
            alarm.what, alarm.looks_like = found.what, ""
        alarm.looks_like = alarm.looks_like or next(
            (one.looks_like for one in witnesses if one.looks_like), ""
        )
        if found is not alarm:
            alarm.where, alarm.named = found.where, found.named
            alarm.rows = alarm.rows if alarm.counts_bad_rows else found.rows
    query = alarm.result.query
    if alarm.rows and alarm.rows[1] and (alarm.rows[0] or not alarm.counts_bad_rows):
        rows = RowSet(timeframe.periods.table).where(timeframe.condition(alarm.rows[0]), alarm.rows[1])
        query = timeframe.periods.source.dialect.print(rows.select(ALL))
        query = f"/* the rows of {timeframe.before(alarm.rows[0])} */ {query}" if alarm.rows[0] else query
    return replace(
        alarm.result,
        figures=alarm.figures or None,
        explanation=alarm.explanation or None,
        place=alarm.named or None,
        since=str(alarm.began) if alarm.began else None,
        cause=cause[0].result.id,
        query=query,
    )
