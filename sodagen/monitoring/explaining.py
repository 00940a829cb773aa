"""What may be told of a problem: a query for its rows, and nothing personal."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import date

from sqlglot import exp

from sodagen.checks.metrics import Duplicates, Invalid, Missing, Percent
from sodagen.checks.outside import Orphans
from sodagen.formats.metrics import metric_of, parsed
from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.periods import Periods
from sodagen.profiling.privacy.detection import WITHIN_TEXT
from sodagen.settings.model import Settings
from sodagen.sources.base import without_values
from sodagen.sql import Raw, Sql, joined, sql

COUNTS = ("row_count", "missing", "invalid", "duplicate", "reference", "failed rows", "failed_rows", "schema")


def rows_query(check: ParsedCheck, periods: Periods, period: date | None) -> str | None:
    """The offending rows where the check has such, and else those that it looked at."""
    table, dialect = periods.table, periods.source.dialect
    if check.kind == "schema":
        return None
    if check.query:
        text = periods.on(check.query, period)
        return Orphans.finder_for(text) or text
    where = [Raw(periods.on(text, period)) for text in (periods.filter_of(check), check.filter) if text]
    metric = metric_of(replace(check, filter=""), table) if periods.is_main(check) else None
    counted = metric.counted if isinstance(metric, Percent) else metric
    offence = periods.on(check.offence, period) or _counted_condition(
        periods.on(check.expression, period), dialect.name
    )
    conditions = [*where, *([Raw(offence)] if offence else [])]
    if isinstance(counted, Missing | Invalid) and isinstance(aggregate := counted.aggregate(), Sql):
        conditions.append(Raw(dialect.print(aggregate.parts[0])))
    rows = sql("{0}", table if periods.is_main(check) else Raw(check.dataset))
    if conditions:
        rows = sql("{0} WHERE {1}", rows, joined(" AND ", map(_enclosed, conditions)))
    if isinstance(counted, Duplicates):
        return dialect.print(
            sql("SELECT {0}, COUNT(*) FROM {1} GROUP BY {0} HAVING COUNT(*) > 1", counted.columns, rows)
        )
    return dialect.print(sql("SELECT * FROM {0}", rows))


def _enclosed(condition: Raw) -> Sql:
    return sql("({0})" if re.search(r"(?i)\bor\b", condition.text) else "{0}", condition)


def _counted_condition(expression: str, dialect: str) -> str:
    """Of `COUNT(CASE WHEN condition THEN 1 END)`, if that is all that the expression counts."""
    tree = parsed(expression, dialect) if expression else None
    counts = tree.find_all(exp.Count) if tree else ()
    cases = {
        count.this.args["ifs"][0].this.sql(dialect) for count in counts if isinstance(count.this, exp.Case)
    }
    return cases.pop() if len(cases) == 1 else ""


def shows_values(check: ParsedCheck, is_personal: Callable[[str], bool], dialect: str) -> bool:
    """Whether its number may be a personal value, as the highest salary is."""
    if not check.sql:
        return (
            check.kind not in COUNTS and "length" not in check.kind and any(map(is_personal, check.columns))
        )
    names = ("".join(found) for found in re.findall(r'"([^"]*)"|`([^`]*)`|(\w+)', check.sql))
    if check.offence or not any(map(is_personal, names)):
        return False
    if not (tree := parsed(check.sql, dialect)):
        return True
    harmless = (exp.Count, exp.Length, exp.Predicate, exp.Where, exp.Group)
    return any(
        is_personal(column.name) and not column.find_ancestor(*harmless)
        for column in tree.find_all(exp.Column)
    )


def safe_error(message: str, settings: Settings) -> str:
    """An engine's error may quote a row, and a driver's the password."""
    for secret in (settings.password, settings.token):
        message = message.replace(secret.get_secret_value(), "…") if secret else message
    message = re.sub(r"://[^/\s]*@|(?<=password=)\S+", "…", message)
    return re.sub(WITHIN_TEXT, "…", re.sub(r"'[^']*'", "'…'", without_values(message)))
