"""An alarm of a total that must agree with another table's: both figures, and the groups that differ."""

from datetime import date

import polars as pl

from sodagen.checks.other_tables import Disagreement
from sodagen.checks.periods import Calendar, Scope, as_text
from sodagen.common.rounding import readable
from sodagen.common.text import as_plain_text
from sodagen.explaining.alarm import Alarm
from sodagen.explaining.wording import MOST_LISTED, listed
from sodagen.formats.metric_data import part_from
from sodagen.formats.reading import metric_of
from sodagen.profiling.privacy.detection import looks_personal
from sodagen.running.judging import Judge
from sodagen.sql.terms import Raw, RowSet, call, chained, columns_in, count_where, numbered, sql

LONGEST_VALUE = 40


def explain(alarm: Alarm, judge: Judge, period: date | None) -> None:
    periods, lock = judge.periods, judge.periods.file.lock
    if not lock or not isinstance(metric := metric_of(alarm.check, periods.table), Disagreement):
        return
    alarm.is_across, calendar = True, part_from(lock.calendar, periods.table)
    amounts = [column.name for column in columns_in((metric.total, metric.other_total))]
    if (period and not periods.has_our_filter) or any(map(judge.is_personal, amounts)):
        return
    where = periods.source.dialect.filter(lock.settings.get("where"), "where")
    scope = Scope(
        periods.table, calendar if isinstance(calendar, Calendar) else None, where, period or date.min
    )
    groups, other = metric.groups(scope), as_plain_text(metric.other.table.name)
    differs = sql("ABS(here - there) > {0} * GREATEST(ABS(here), ABS(there))", (alarm.band.high or 0) / 100)
    ((here, there, count),) = periods.source.rows(
        groups.select(*numbered([sql("SUM(here)"), sql("SUM(there)"), count_where(differs)]))
    )
    both = f"It is {readable(here or 0)} here, and {readable(there or 0)} in {other}"
    alarm.figures = f"{both}. The gap is {readable(alarm.result.value or 0)}%. {alarm.limits}"
    if not metric.by or any(judge.is_personal(column.name) for column in metric.by):
        return
    keys = [call("text", Raw(f"k{n}")) for n in range(len(metric.by))]
    values = numbered([*keys, Raw("here"), Raw("there"), sql("ABS(here - there)")])
    query = RowSet.of(groups.where(differs).select(*values), "gaps")
    order = f"ORDER BY sodagen_{len(values) - 1} DESC NULLS LAST, sodagen_0 LIMIT {MOST_LISTED}"
    found = [row[:-1] for row in periods.source.rows(sql(f"SELECT * FROM {{0}} {order}", query.source))]
    shown = {column.name: [row[n] for row in found] for n, column in enumerate(metric.by)}
    if found and not any(
        looks_personal(name, pl.Series(own, dtype=pl.String)) for name, own in shown.items()
    ):
        names = (" / ".join(str(one)[:LONGEST_VALUE] for one in row[:-2]) for row in found)
        sums = (f"{readable(own)}, there {readable(theirs)}" for *_, own, theirs in found)
        said = [f"{name} ({figures})" for name, figures in zip(names, sums, strict=True)]
        places = (
            chained(
                "AND",
                (
                    sql("{0} IS NULL" if value is None else "{0} = {1}", as_text(column), value or "")
                    for column, value in zip(metric.by, row, strict=False)
                ),
            )
            for row in found
        )
        alarm.rows = (0, chained("OR", places)) if count == len(found) else alarm.rows
        alarm.where = as_plain_text(f"They differ for {' / '.join(shown)} {listed(said, count)}")
