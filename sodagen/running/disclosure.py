"""What may be told of a problem: a query for its rows, and nothing personal."""

import re
from collections.abc import Callable
from datetime import date

from sqlglot import exp

from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.periods import Periods
from sodagen.formats.reading import metric_of, tree_of
from sodagen.profiling.privacy.detection import WITHIN_TEXT
from sodagen.settings.model import Settings
from sodagen.sources.base import without_values
from sodagen.sql.parsing import tokens_of
from sodagen.sql.terms import ALL

COUNTS = ("row_count", "missing", "invalid", "duplicate", "reference", "failed rows", "failed_rows", "schema")


def rows_query(check: ParsedCheck, periods: Periods, period: date | None) -> str | None:
    """The offending rows where the check has such, and else those that it looked at."""
    dialect, rows = periods.source.dialect, periods.rows_of(check, period)
    metric = metric_of(check, periods.table) if periods.is_main(check) else None
    # In a file without a filter, a query alone knows its period's rows.
    has_rows = rows.conditions or not periods.follows_period(check.query)
    if metric and has_rows and (query := metric.failing_rows(rows)):
        return periods.redirect.where_possible(dialect.print(query))
    if check.query or check.kind == "schema":
        return periods.on(check.query, period) or None
    violation = periods.on(check.violation, period) or _counted(
        periods.on(check.expression, period), dialect.name
    )
    return dialect.print(rows.where(periods.condition(violation, period) if violation else None).select(ALL))


def _counted(expression: str, dialect: str) -> str:
    """The condition of a person's `COUNT(CASE WHEN condition THEN 1 END)`, if that is all that it counts."""
    counts = tree.find_all(exp.Count) if (tree := tree_of(expression, dialect)) else ()
    cases = {one.this.args["ifs"][0].this.sql(dialect) for one in counts if isinstance(one.this, exp.Case)}
    return cases.pop() if len(cases) == 1 else ""


def shows_values(check: ParsedCheck, periods: Periods, is_personal: Callable[[str], bool]) -> bool:
    """Whether its number may be a personal value, as the highest salary is."""
    if (metric := metric_of(check, periods.table)) and not metric.base.is_custom:
        return metric.base.shows.result and any(map(is_personal, metric.columns_read))
    if not check.sql or check.violation:
        return (
            check.kind not in COUNTS and "length" not in check.kind and any(map(is_personal, check.columns))
        )
    dialect = periods.source.dialect.name
    harmless = (exp.Count, exp.Length, exp.Predicate, exp.Where, exp.Group)
    if not (tree := tree_of(check.sql, dialect)):
        return not (tokens := tokens_of(check.sql, dialect)) or any(
            is_personal(token.text) for token in tokens
        )
    return any(
        is_personal(one.name) and not one.find_ancestor(*harmless) for one in tree.find_all(exp.Column)
    )


def safe_error(message: str, settings: Settings) -> str:
    """An engine's error may quote a row, and a driver's the password."""
    for secret in (settings.password, settings.token):
        message = message.replace(secret.get_secret_value(), "…") if secret else message
    message = re.sub(r"://[^/\s]*@|(?<=password=)\S+", "…", message)
    return re.sub(WITHIN_TEXT, "…", re.sub(r"'[^']*'", "'…'", without_values(message)))
