"""T-SQL, as SQL Server 2022, Azure SQL, Fabric and Synapse speak it."""

from collections.abc import Mapping
from typing import ClassVar

from sqlglot import exp

from sodagen.checks.date_formats import Spelling
from sodagen.errors import InputError
from sodagen.sql.dialect import BY_DATEADD, Dialect, as_float
from sodagen.sql.like import matches_by_like
from sodagen.sql.substitutes import as_one_text, by_lead, formatted_date, rows_of_dates
from sodagen.sql.terms import Call, Part, Raw, call, native
from sodagen.table import TEXTS, Column, Table, Type

EXACT = "COLLATE Latin1_General_100_BIN2"  # by default, 'PAID' equals 'paid'
HARD_SPACE = "NCHAR(160)"
MONDAY = "CAST('1900-01-01' AS DATE)"  # weekdays and weeks must not depend on the session's DATEFIRST
SINCE_MONDAY = f"(DATEDIFF(DAY, {MONDAY}, {{0}}) % 7)"
EPOCH = "CAST('1970-01-01' AS DATETIME2)"


class TSQLDialect(Dialect):
    name = "tsql"
    default_schema = None
    is_full, booleans = False, ("0", "1")
    most_checks = 400
    soda_packages: ClassVar = {
        3: ("soda-core-fabric==3.5.6",),
        4: ("soda-fabric==4.28.0", "soda-synapse==4.28.0"),
    }
    # They read a regex as LIKE, drop an average's fraction, and cut or hash a key of several columns.
    soda_misreads = ("valid regex", "avg", "duplicate")
    functions: ClassVar[Mapping[str, str]] = {
        "text": f"(CONVERT(NVARCHAR(4000), {{0}}, 121) {EXACT})",
        "float": "CAST({0} AS FLOAT)",
        "integer": "CAST(ROUND({0}, 0) AS BIGINT)",
        "digits": "TRY_CAST({0} AS INT)",
        "to_number": "TRY_CAST(NULLIF({0}, '') AS FLOAT)",
        "timestamp": "CAST({0} AS DATETIME2)",
        "date_literal": "CAST('{0}' AS DATE)",
        "time_literal": "CAST('{0}' AS DATETIME2)",
        "character": "NCHAR({0})",
        **BY_DATEADD,
        "start_of_hour": "DATEADD(HOUR, DATEPART(HOUR, {0}), CAST(CAST({0} AS DATE) AS DATETIME2))",
        "days_between": "DATEDIFF(DAY, {0}, {1})",
        "hours_between": "DATEDIFF_BIG(SECOND, {0}, {1}) / 3600e0",
        "weekday": f"({SINCE_MONDAY} + 1)",
        "local_time": "CAST({0} AT TIME ZONE {1} AS DATETIME2)",
        "midnight_in": "(CAST({0} AS DATETIME2) AT TIME ZONE {1})",
        "instant": "CAST({0} AS DATETIMEOFFSET)",
        "epoch": f"DATEDIFF_BIG(SECOND, {EPOCH}, CAST({{0}} AT TIME ZONE 'UTC' AS DATETIME2))",
        # DATEADD takes no number beyond 32 bits.
        "from_epoch": "(DATEADD(SECOND, CAST({0} - 86400 * FLOOR({0} / 86400) AS INT), "
        f"DATEADD(DAY, CAST(FLOOR({{0}} / 86400) AS INT), {EPOCH})) AT TIME ZONE 'UTC')",
        "time_seconds": "(3600 * DATEPART(HOUR, {0}) + 60 * DATEPART(MINUTE, {0}) + DATEPART(SECOND, {0}))",
        "is_finite": "({0} IS NOT NULL)",
    }

    def quote(self, name: str) -> str:
        """Which SodaCL reads too, and ODBC allows by default."""
        return '"{}"'.format(name.replace('"', '""'))

    def column(self, column: Column) -> str:
        """No collation tells 'paid ' from 'paid', so trailing spaces become one that does not break."""
        name = self.quote(column.name)
        if column.type is Type.BOOLEAN:
            return f"CAST({name} AS INT)"
        if column.type is Type.LABEL:  # a fixed width is filled up with spaces
            return f"(RTRIM(CAST({name} AS NVARCHAR(4000))) {EXACT})"
        if column.type is Type.TEXT:
            return f"(CASE WHEN {name} LIKE '% ' THEN RTRIM({name}) + {HARD_SPACE} ELSE {name} END {EXACT})"
        return name

    def soda_type(self, column: Column, table: Table, version: int) -> str:
        return column.declared.partition("(")[0]

    def literal(self, text: str) -> str:
        """Without the N, letters outside the database's code page become question marks."""
        return "N" * (not text.isascii()) + super().literal(text)

    def rewrite(self, node: exp.Expr) -> exp.Expr:
        def own(template: str, *parts: exp.Expr) -> exp.Expr:
            return exp.var(template.format(*(part.sql(self.name) for part in parts)))

        match node:
            case exp.Column() if not node.table and node.name.startswith("SODAGEN_HOLE"):
                return exp.var(node.name)  # sqlglot would compare a column with 0 where a condition stands
            case exp.Boolean():
                return exp.var(self.booleans[node.this])
            case exp.Avg():  # that of integers is an integer
                return exp.Avg(this=own("CAST({0} AS FLOAT)", node.this))
            case exp.Sum():  # and their sum overflows at 32 bits
                return exp.Sum(this=own("CAST(1 AS BIGINT) * ({0})", node.this))
            case exp.VariancePop():
                return exp.Anonymous(this="VARP", expressions=[node.this])
            case exp.Round() if not node.args.get("decimals"):
                return own("ROUND({0}, 0)", node.this)
            case exp.Trim():
                return own(f"TRIM(REPLACE({{0}}, {HARD_SPACE}, ' '))", node.this)
            case exp.Pad():
                return own(
                    "RIGHT(REPLICATE({2}, {1}) + {0}, {1})",
                    node.this,
                    node.expression,
                    node.args["fill_pattern"],
                )
            case exp.Extract():
                unit = {"WEEK": "ISO_WEEK", "DOY": "DAYOFYEAR"}.get(node.name.upper(), node.name)
                return own(f"DATEPART({unit}, {{0}})", node.expression)
            case exp.CurrentTimestamp():
                return exp.var("SYSDATETIMEOFFSET()")
        return as_float(by_lead(node))

    def expand(self, function: str, parts: tuple[Part, ...]) -> Part:
        match function, parts:
            case "text", (Column() as column,) if column.type in TEXTS:
                return column
            case "text", (Column() as column,) if column.type is Type.BOOLEAN:
                return native("CASE {0} WHEN 1 THEN 'true' WHEN 0 THEN 'false' END", column)
            case "text", (Column() as column,) if column.type is Type.FLOAT:
                return native("CONVERT(VARCHAR(30), {0}, 3)", column)  # or it keeps six digits
            case "text", (Column() as column,) if "money" in column.declared:
                return native("CONVERT(VARCHAR(30), {0}, 2)", column)
            case "local_time" | "midnight_in", (time, str() as zone):
                return call(function, time, Raw(self.literal(_windows_name(zone))))
            case "start_of", (unit, day):
                back = SINCE_MONDAY if unit == "week" else "(DAY({0}) - 1)"
                return native(f"DATEADD(DAY, -{back}, {{0}})", day)
            case "to_date", (text, format_):
                template = "DATEADD(DAY, {2} - 1, TRY_CAST(CONCAT({0}, '-', {1}, '-01') AS DATE))"
                return Spelling(str(format_)).date_by_fields(text, template)
            case "format_date", (day, format_):
                # A collation of its own would keep an index on the business date from being used.
                return formatted_date(native("CONVERT(VARCHAR(10), {0}, 23)", day), str(format_))
            case "integer", (Call("format_date") as text,):
                return native("CAST({0} AS BIGINT)", text)
            case "matches", (text, pattern):
                return matches_by_like(text, str(pattern))
            case "tuple", (tuple() as values,):
                # Without a long type among them, CONCAT would cut the text.
                return native(
                    "HASHBYTES('SHA2_256', {0})", as_one_text(values, Raw("CAST('' AS NVARCHAR(MAX))"))
                )
            case "hash", (values,):
                own = call("tuple", values if isinstance(values, tuple) else (values,))
                return native("CAST(CAST({0} AS BINARY(4)) AS BIGINT)", self.expand(own.function, own.parts))
            case "dates", (tuple() as starts, name, _):
                return rows_of_dates(starts, name)
        return super().expand(function, parts)


def _windows_name(zone: str) -> str:
    from tzlocal.windows_tz import tz_win

    if zone != "UTC" and zone not in tz_win:
        raise InputError(f"SQL Server has no name for the zone {zone}. Give --timezone a larger city nearby.")
    return tz_win.get(zone, zone)
