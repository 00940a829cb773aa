"""The SQL that Hive, Impala and MaxCompute all have."""

from collections.abc import Mapping
from typing import ClassVar

from sqlglot import exp

from sodagen.checks.date_formats import Spelling
from sodagen.sql.dialect import Dialect, as_float
from sodagen.sql.substitutes import as_one_text, by_lead, formatted_date, rows_of_dates
from sodagen.sql.terms import Part, call, native, sql
from sodagen.table import Column, Table, Type

TYPES = {
    r"(tiny|small|big)?int": Type.INTEGER,
    r"decimal(\(.*\))?": Type.DECIMAL,
    r"float|double": Type.FLOAT,
    r"boolean": Type.BOOLEAN,
    r"string|varchar\(\d+\)": Type.TEXT,
    r"char\(\d+\)": Type.LABEL,
    r"date": Type.DATE,
    r"timestamp(_ntz)?": Type.TIMESTAMP,
}
SINCE_MONDAY = "PMOD(DATEDIFF({0}, DATE '1900-01-01'), 7)"
# A timestamp has no zone here, and UNIX_TIMESTAMP would give it the server's.
SECONDS = "(86400e0 * DATEDIFF({0}, DATE '1970-01-01') + 3600 * HOUR({0}) + 60 * MINUTE({0}) + SECOND({0}))"
CLOCK = (
    f"LPAD(CAST(PMOD(CAST(FLOOR({{0}} / {unit}) AS BIGINT), {most}) AS STRING), 2, '0')"
    for unit, most in ((3600, 24), (60, 60), (1, 60))
)
OFFSET = (
    "CAST(SUBSTR({0}, -6, 3) AS INT) * 3600"
    " + CAST(CONCAT(SUBSTR({0}, -6, 1), SUBSTR({0}, -2, 2)) AS INT) * 60"
)
DAY = "CAST(DATE_ADD(DATE '1970-01-01', CAST(FLOOR({0} / 86400) AS INT)) AS STRING)"


class HiveDialect(Dialect):
    name = "hive"
    is_full = False
    most_checks = 400
    soda_packages: ClassVar[Mapping[int, tuple[str, ...]]] = {
        3: ("soda-core-spark==3.5.6", "pyhive>=0.7,<1", "impyla>=0.19,<1")
    }
    functions: ClassVar[Mapping[str, str]] = {
        "text": "CAST({0} AS STRING)",
        "to_number": "CAST({0} AS DOUBLE)",
        "integer": "CAST(ROUND({0}) AS BIGINT)",
        "date_literal": "DATE '{0}'",
        "time_literal": "CAST('{0}' AS TIMESTAMP)",
        "character": "CAST(UNHEX({1}) AS STRING)",
        "add_days": "DATE_ADD({0}, {1})",
        "subtract_days": "DATE_SUB({0}, {1})",
        "add_months": "CAST(ADD_MONTHS({0}, {1}) AS DATE)",
        "subtract_months": "CAST(ADD_MONTHS({0}, -{1}) AS DATE)",
        "add_hours": "({0} + INTERVAL {1} HOURS)",
        "subtract_hours": "({0} - INTERVAL {1} HOURS)",
        "start_of_hour": "CAST(CONCAT(SUBSTR(CAST({0} AS STRING), 1, 13), ':00:00') AS TIMESTAMP)",
        "days_between": "DATEDIFF({1}, {0})",
        "weekday": f"({SINCE_MONDAY} + 1)",
        # An instant is a timestamp in UTC.
        "local_time": "FROM_UTC_TIMESTAMP({0}, {1})",
        "midnight_in": "TO_UTC_TIMESTAMP(CAST({0} AS TIMESTAMP), {1})",
        "epoch": f"CAST({SECONDS} AS BIGINT)",
        "from_epoch": f"CAST(CONCAT({DAY}, ' ', " + ", ':', ".join(CLOCK) + ") AS TIMESTAMP)",
        "matches": "({0} RLIKE {1})",
        "is_finite": "(ABS({0}) <= 1.7976931348623157e308)",
    }

    def soda_type(self, column: Column, table: Table, version: int) -> str:
        return column.declared if column.type is not Type.UNPARSED else ""

    def rewrite(self, node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.DPipe):  # in Impala it may mean OR
            return exp.Anonymous(this="CONCAT", expressions=[node.this, node.expression])
        if isinstance(node, exp.VariancePop):
            return exp.Anonymous(this="VAR_POP", expressions=[node.this])
        if isinstance(node, exp.Extract):
            name = {"WEEK": "WEEKOFYEAR", "DAY": "DAYOFMONTH"}.get(node.name.upper(), node.name)
            return exp.Anonymous(this=name, expressions=[node.expression])
        if isinstance(node, exp.CurrentTimestamp):
            return exp.var(self.print(call("from_epoch", native("UNIX_TIMESTAMP()"))))
        return as_float(by_lead(node))

    def expand(self, function: str, parts: tuple[Part, ...]) -> Part:
        match function, parts:
            case "local_time", (time, "UTC"):
                return time
            case "start_of", (unit, day):
                return native(
                    f"DATE_SUB({{0}}, {SINCE_MONDAY if unit == 'week' else 'DAYOFMONTH({0}) - 1'})", day
                )
            case "hours_between", _:
                first, last = (call("epoch", call("timestamp", one)) for one in parts)
                return sql("({0} - {1}) / 3600.0", last, first)
            case "add_seconds", (time, seconds):
                return call("from_epoch", sql("{0} + {1}", call("epoch", time), seconds))
            case "instant", (text,):
                local = native("CAST(REPLACE(SUBSTR({0}, 1, 19), 'T', ' ') AS TIMESTAMP)", text)
                offset = native(
                    f"(CASE WHEN {{0}} RLIKE '[-+][0-9]{{{{2}}}}:[0-9]{{{{2}}}}$' THEN {OFFSET} ELSE 0 END)",
                    text,
                )
                return call("from_epoch", sql("{0} - {1}", call("epoch", local), offset))
            case "to_date", (text, format_):
                month = "CONCAT(CAST({0} AS STRING), '-', LPAD(CAST({1} AS STRING), 2, '0'), '-01')"
                return Spelling(str(format_)).date_by_fields(
                    text, f"DATE_ADD(CAST({month} AS DATE), {{2}} - 1)"
                )
            case "format_date", (day, format_):
                return formatted_date(call("text", day), str(format_))
            case "tuple", (tuple() as values,):
                return as_one_text(values)
            case "hash", (values,):
                text = as_one_text(values if isinstance(values, tuple) else (values,))
                return native("CAST(CONV(SUBSTR(MD5({0}), 1, 8), 16, 10) AS BIGINT)", text)
            case "dates", (tuple() as starts, name, _):
                return rows_of_dates(starts, name)
        return super().expand(function, parts)
