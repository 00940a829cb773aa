"""MySQL and MariaDB."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any, ClassVar

import certifi
import pymysql
from sqlglot import exp

from sodagen.checks.date_formats import Spelling
from sodagen.errors import InputError, ServiceError
from sodagen.settings.model import Settings
from sodagen.sources.base import Source, type_of, without_values
from sodagen.sources.urls import parse_url
from sodagen.sql.dialect import Dialect, as_float
from sodagen.sql.substitutes import rows_of_dates
from sodagen.sql.terms import Part, call, native
from sodagen.table import TEXTS, TIMES, Column, ForeignKey, Table, Type

TYPES = {
    r"tinyint\(1\)": Type.BOOLEAN,
    r"decimal.*|bigint.* unsigned.*": Type.DECIMAL,
    r"(tiny|small|medium|big)?int\b.*|year.*": Type.INTEGER,
    r"(float|double).*": Type.FLOAT,
    r"(var)?char\(.*|(tiny|medium|long)?text": Type.TEXT,
    r"(?s)(enum|set)\(.*|uuid|inet[46]": Type.LABEL,
    r"date": Type.DATE,
    r"datetime.*": Type.TIMESTAMP,
    r"timestamp.*": Type.ZONED,
    r"time\b.*": Type.TIME,
    r"json": Type.NESTED,
}
# It has no median, but few values ever need one.
MIDDLE = (
    "SUBSTRING_INDEX(SUBSTRING_INDEX(GROUP_CONCAT({{0}} ORDER BY {{0}}), ',', "
    "(COUNT({{0}}) + {}) DIV 2), ',', -1)"
)
# So that our SQL means what it says, whatever the server's mode.
SESSION = "SET time_zone = '+00:00', sql_mode = '', div_precision_increment = 12"
LOST, REFUSED = (2006, 2013, 1927, 1053), (1054, 1064, 1305, 1582, 1241)
KEYS = """
SELECT constraint_name, column_name, referenced_table_schema, referenced_table_name, referenced_column_name
FROM information_schema.key_column_usage WHERE table_schema = {0} AND table_name = {1}
ORDER BY constraint_name <> 'PRIMARY', constraint_name, ordinal_position"""


class MySQLDialect(Dialect):
    name = "mysql"
    soda_packages: ClassVar = {3: ("soda-core-mysql==3.5.6", "pymysql[rsa]>=1.1,<2")}
    exact: ClassVar[str] = "utf8mb4_0900_bin"  # it minds letter case, accents and trailing spaces
    json_kinds: ClassVar = {
        **{kind: (kind.upper(),) for kind in Dialect.json_kinds},
        "number": ("INTEGER", "UNSIGNED INTEGER", "DOUBLE", "DECIMAL"),
    }
    functions: ClassVar[Mapping[str, str]] = {
        **Dialect.functions,
        "text": "CAST({0} AS CHAR)",
        "timestamp": "CAST({0} AS DATETIME)",
        "character": "CONVERT(UNHEX({1}) USING utf8mb4)",
        "add_days": "({0} + INTERVAL {1} DAY)",
        "subtract_days": "({0} - INTERVAL {1} DAY)",
        "add_months": "({0} + INTERVAL {1} MONTH)",
        "subtract_months": "({0} - INTERVAL {1} MONTH)",
        "add_seconds": "({0} + INTERVAL {1} SECOND)",
        "start_of_hour": "CAST(DATE_FORMAT({0}, '%Y-%m-%d %H:00:00') AS DATETIME)",
        "days_between": "DATEDIFF({1}, {0})",
        "hours_between": "TIMESTAMPDIFF(SECOND, {0}, {1}) / 3600e0",
        "weekday": "(WEEKDAY({0}) + 1)",
        "local_time": "CONVERT_TZ({0}, @@time_zone, {1})",
        "midnight_in": "CONVERT_TZ({0}, {1}, @@time_zone)",
        "instant": "CONVERT_TZ(SUBSTRING({0}, 1, 19), RIGHT({0}, 6), @@time_zone)",
        # Its own functions for these know no time before 1970 or after 2038.
        "epoch": "TIMESTAMPDIFF(SECOND, '1970-01-01', CONVERT_TZ({0}, @@time_zone, '+00:00'))",
        "from_epoch": "CONVERT_TZ(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL CAST({0} AS DECIMAL(20, 6)) "
        "SECOND, '+00:00', @@time_zone)",
        "time_seconds": "TIME_TO_SEC({0})",
        "median": f"({MIDDLE.format(1)} + {MIDDLE.format(2)}) / 2",
        "tuple": "JSON_ARRAY({0})",
        "matches": "({0} REGEXP {1})",
        "to_number": "CASE WHEN {0} REGEXP '^ *[-+]?[0-9]+([.][0-9]*)?([eE][-+]?[0-9]{{1,2}})? *$' "
        "THEN CAST({0} AS DOUBLE) END",
        "format_date": "DATE_FORMAT({0}, {1})",
        "is_finite": "({0} IS NOT NULL)",
        # MySQL 9.6 has MD5 and SHA1 only as an optional component.
        "hash": "CAST(CONV(LEFT(SHA2(JSON_ARRAY({0}), 256), 8), 16, 10) AS SIGNED)",
        "parse_json": "CASE WHEN JSON_VALID({0}) THEN {0} END",
        "json_source": "CAST({0} AS CHAR)",
        "json_text": (
            "CASE WHEN JSON_TYPE(JSON_EXTRACT({0}, {1})) <> 'NULL' THEN JSON_UNQUOTE(JSON_EXTRACT({0}, "
            "{1})) END"
        ),
        "json_kind": "JSON_TYPE(JSON_EXTRACT({0}, {1}))",
        "json_length": "CASE WHEN JSON_TYPE(JSON_EXTRACT({0}, {1})) = 'ARRAY' THEN JSON_LENGTH({0}, {1}) END",
    }

    def column(self, column: Column) -> str:
        """By default 'PAID ' equals 'paid', a zero date is filled in, and 1 - 2 fails if unsigned."""
        name = self.quote(column.name)
        if column.type in TEXTS:
            return f"(CONVERT({name} USING utf8mb4) COLLATE {self.exact})"
        if column.type in TIMES:
            return f"IF(DAYOFMONTH({name}) > 0, {name}, NULL)"
        wide = "SIGNED" if column.type is Type.INTEGER else "DECIMAL(20)"
        return (
            f"CAST({name} AS {wide})" if "unsigned" in column.declared and "int" in column.declared else name
        )

    def soda_type(self, column: Column, table: Table, version: int) -> str:
        return column.declared.partition("(")[0].partition(" ")[0]

    def rewrite(self, node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Extract) and node.name == "WEEK":
            return exp.Anonymous(this="WEEKOFYEAR", expressions=[node.expression])
        return as_float(node)

    def expand(self, function: str, parts: tuple[Part, ...]) -> Part:
        match function, parts:
            case "local_time" | "midnight_in", (time, "UTC"):  # by its offset, which needs no table of zones
                return call(function, time, "+00:00")
            case "text", (Column() as column,) if column.type in TEXTS:
                return column
            case "text", _:
                return native(f"(CAST({{0}} AS CHAR CHARACTER SET utf8mb4) COLLATE {self.exact})", *parts)
            case "start_of", (unit, day):
                back = "WEEKDAY({0})" if unit == "week" else "DAYOFMONTH({0}) - 1"
                return native(f"({{0}} - INTERVAL {back} DAY)", day)
            case "to_date", (text, format_):
                template = "MAKEDATE({0}, 1) + INTERVAL {1} - 1 MONTH + INTERVAL {2} - 1 DAY"
                return Spelling(str(format_)).date_by_fields(text, template)
            case "dates", (tuple() as starts, name, _):
                return rows_of_dates(starts, name)
        return super().expand(function, parts)


class MariaDBDialect(MySQLDialect):
    exact = "utf8mb4_nopad_bin"


MARIADB = MariaDBDialect()


class MySQLSource(Source):
    title, scan_rows, dialect = "MySQL", 5_000_000, MySQLDialect()
    size_query = (
        "SELECT data_length FROM information_schema.tables WHERE table_schema = {0} AND table_name = {1}"
    )
    counts_by_metadata = False

    def __init__(self, url: str, settings: Settings) -> None:
        super().__init__(settings)
        address = parse_url(url, settings, "mysql://user@host:3306/database", ("verify",))
        verify = address.verify if "verify" in address.options else None
        # Without a file of authorities, the driver does not check the host's name.
        verify = certifi.where() if verify is True else verify
        self._arguments: dict[str, Any] = {
            "host": address.host,
            "port": address.port or 3306,
            "user": address.user,
            # The driver sends text as Latin-1, and the server expects UTF-8.
            "password": address.password.encode().decode("latin-1"),
            "database": next(iter(address.path), None),
            "charset": "utf8mb4",
            "connect_timeout": 10,
            "program_name": "sodagen",
            **({"ssl_verify_cert": True, "ssl_verify_identity": True} if verify else {}),
            **({"ssl_ca": verify} if isinstance(verify, str) else {}),
            **({"ssl": {"check_hostname": False, "verify_mode": False}} if verify is False else {}),
        }
        self.reconnect()

    def _connect(self) -> Any:
        try:
            return pymysql.connect(**self._arguments)
        except (pymysql.Error, OSError) as error:
            if error.args[:1] in ((1044,), (1045,), (1698,)):
                raise ServiceError(
                    "MySQL refused the login. Check the user and database in SODAGEN_SOURCE, "
                    "and SODAGEN_PASSWORD."
                ) from None
            raise ServiceError(
                f"Cannot connect to MySQL: {error.args[-1]}. Check the host, "
                "port and database in SODAGEN_SOURCE."
            ) from None

    def reconnect(self) -> None:
        self._connection = self._connect()
        if "MariaDB" in self._connection.get_server_info():
            self.dialect = MARIADB
        with self._connection.cursor() as cursor:
            cursor.execute(self._session(self.settings.query_seconds + 1))

    def _session(self, seconds: float) -> str:
        """The server stops a query itself, should this process die. A transaction sees one snapshot."""
        if self.dialect is MARIADB:
            return (
                f"{SESSION}, max_statement_time = {seconds:f}, tx_read_only = 1, "
                "tx_isolation = 'REPEATABLE-READ'"
            )
        limit = f"max_execution_time = {round(1000 * seconds)}"
        return f"{SESSION}, {limit}, transaction_read_only = 1, transaction_isolation = 'REPEATABLE-READ'"

    def release(self) -> None:
        with suppress(pymysql.Error):  # the next query will notice
            self._connection.rollback()

    def default_schema(self) -> str | None:
        return self._arguments["database"] or None

    def tables(self, schema: str | None = None) -> list[tuple[str, str]]:
        listing = (
            "SELECT table_schema, "
            "table_name FROM information_schema.tables WHERE table_type <> 'SEQUENCE' AND "
            "table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys') ORDER BY 1, 2"
        )
        return [(found, name) for found, name in self.rows(native(listing))]

    def describe(self, schema: str, name: str) -> Table:
        listing = (
            "SELECT column_name, CAST(column_type AS CHAR), CAST(column_comment AS CHAR), is_nullable "
            "FROM information_schema.columns WHERE table_schema = {0} AND table_name = {1} ORDER "
            "BY ordinal_position"
        )
        columns = tuple(
            Column(own, type_of(type_.lower(), TYPES), type_.lower(), text, null == "NO")
            for own, type_, text, null in self.rows(native(listing, schema, name))
        )
        self._refuse_unknown_zone()
        keys = [list(own) for _, own in groupby(self.rows(native(KEYS, schema, name)), lambda row: row[0])]
        foreign = (
            ForeignKey(tuple(row[1] for row in key), f"{key[0][2]}.{key[0][3]}", tuple(row[4] for row in key))
            for key in keys
            if key[0][3]
        )
        unique = (tuple(row[1] for row in key) for key in keys if not key[0][3])
        return Table(name, columns, schema, keys=tuple(unique), foreign_keys=tuple(foreign))

    def _refuse_unknown_zone(self) -> None:
        """It would make NULL of every time."""
        zone = self.settings.timezone.key
        if self.rows(native("SELECT {0}", call("local_time", native("NOW()"), zone)))[0][0] is None:
            raise InputError(
                f"The server does not know the zone {zone}. "
                "Load its time zone tables with mysql_tzinfo_to_sql."
            )

    def fetch_rows(self, statement: str) -> Sequence[Sequence[Any]]:
        with self._connection.cursor() as cursor:
            cursor.execute(statement)
            return list(cursor.fetchall())

    def cancel(self) -> None:
        with self._connect() as other, other.cursor() as cursor:
            cursor.execute(f"KILL QUERY {self._connection.thread_id():d}")

    def failure(self, error: Exception) -> Exception:
        if not isinstance(error, pymysql.Error):
            return error
        code, cause = error.args[0], without_values(str(error.args[-1]))
        if code in LOST or isinstance(error, pymysql.InterfaceError):
            return ConnectionError("MySQL does not answer.")
        return (
            self.refusal(cause) if code in REFUSED else ServiceError(f"MySQL could not run a query: {cause}")
        )

    def for_soda(self, table: Table, version: int, folder: Path) -> dict[str, Any]:
        """By our driver, as the one that Soda pins cannot connect to MariaDB."""
        own = {"database": table.schema, "init_command": self._session(self.settings.scan_seconds)}
        driver = {"module": "mysql.connector", "instead": "pymysql", "alone": True}
        return {
            "connection": {"type": "mysql", "database": table.schema},
            "driver": driver | {"arguments": self._arguments | own},
        }

    def close(self) -> None:
        with suppress(pymysql.Error):
            self._connection.close()
