"""Two ways to run checks on a copy: their SQL straight in DuckDB, and a file in real Soda."""

from dataclasses import replace
from datetime import date
from pathlib import Path

import polars as pl

from sodagen.backtesting.injecting import Validator
from sodagen.calibration.suite import Suite
from sodagen.checks.base import Metric
from sodagen.checks.measures import ROWS
from sodagen.formats.soda_file import SodaFile
from sodagen.running.soda import Scan, Soda
from sodagen.sources.duckdb import DuckDBSource
from sodagen.sql.dialect import Dialect
from sodagen.sql.terms import Part, columns_in

ERROR = "Soda could not run the checks"


def in_duckdb(suite: Suite, duckdb: DuckDBSource) -> Validator:
    """The checks' metrics, without Soda's quarter of a second for each scan."""

    def judge(rows: pl.DataFrame, period: date, column: str | None = None) -> dict[str, str]:
        scope = replace(suite.plan.scope, start=period)
        checks = [check for check in suite.checks if not column or _may_read(check.metric, column)]
        duckdb.connection.register(scope.table.name, rows.to_arrow())
        metrics: tuple[Part, ...] = tuple(check.metric.expression(scope) for check in checks)
        ((count, *values),) = duckdb.rows(scope.rows().select(ROWS, *metrics))
        undefined = "skipped" if count else "pass"
        outcomes = (
            undefined if value is None else check.limits.judge(value)
            for check, value in zip(checks, values, strict=True)
        )
        return {
            check.name: outcome for check, outcome in zip(checks, outcomes, strict=True) if outcome != "pass"
        }

    return judge


def _may_read(metric: Metric, column: str) -> bool:
    """Planning the query takes far longer than running it, so a column's fault goes only to its checks."""
    return metric.base.is_custom or any(one.stored.name == column for one in columns_in(metric))


def in_soda(soda: Soda, file: SodaFile, schema: str, dialect: Dialect, folder: Path) -> Validator:
    def judge(rows: pl.DataFrame, period: date, column: str | None = None) -> dict[str, str]:
        rows.write_parquet(path := folder / "rows.parquet", compression="uncompressed")
        data = {"parquet": [[schema, file.table, str(path)]], "macros": dialect.duckdb_macros}
        return alarms_in(soda.scan(file.located(schema, file.table), data, period), empty=True)

    return judge


def alarms_in(scan: Scan, empty: bool) -> dict[str, str]:
    """On an empty period, a check that was not evaluated does not apply."""
    silent = ("pass", "skipped") if empty else ("pass",)
    alarms: dict[str, str] = {
        result.name: result.outcome for result in scan.results if result.outcome not in silent
    }
    return alarms | (
        {f"{ERROR}: {scan.errors[0].partition(chr(10))[0][:200]}": "error"} if scan.errors else {}
    )
