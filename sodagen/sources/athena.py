"""Amazon Athena, whose SQL is Trino's."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import boto3
import polars as pl
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError, NoCredentialsError
from botocore.exceptions import ConnectionError as Unreachable

from sodagen.errors import InputError, ServiceError
from sodagen.settings.model import Settings
from sodagen.sources.base import DTYPES, GIGABYTE, from_text, type_of, without_values
from sodagen.sources.trino_sql import TYPES, TrinoDialect, TrinoTables
from sodagen.sources.urls import parse_url
from sodagen.table import Table, Type

EXAMPLE = "athena://eu-west-1/database?work_group=primary&staging_dir=s3://bucket/results/"
LONGEST_PAUSE = 1  # seconds between two looks at a query
# As a result names them, without their sizes.
RESULT_TYPES = TYPES | {"decimal|float": Type.FLOAT, "timestamp": Type.TIMESTAMP}
REFUSED = ("COLUMN_NOT_FOUND", "FUNCTION_NOT_FOUND", "TYPE_MISMATCH", "SYNTAX_ERROR")


class AthenaDialect(TrinoDialect):
    batch = 100  # a statement may have 256 kB
    most_checks = 200
    soda_packages: ClassVar = {3: ("soda-core-athena==3.5.6",), 4: ("soda-athena==4.28.0",)}


class AthenaSource(TrinoTables):
    title, scan_rows, dialect = "Athena", 200_000_000, AthenaDialect()

    def __init__(self, url: str, settings: Settings) -> None:
        super().__init__(settings)
        self._address = address = parse_url(url, settings, EXAMPLE, ("work_group", "staging_dir", "catalog"))
        self._catalog, self._query, self._scanned = address.options.get("catalog", "awsdatacatalog"), "", 0
        try:
            self._session = boto3.Session(region_name=address.host)
            config = Config(connect_timeout=10, retries={"mode": "standard"})
            self._client = self._session.client("athena", config=config)
        except (BotoCoreError, ValueError) as error:
            raise InputError(f"Cannot use Athena: {error}. The source is a URL like {EXAMPLE}") from None

    def default_schema(self) -> str | None:
        return next(iter(self._address.path), None)

    def _run(self, statement: str) -> dict[str, Any]:
        """Athena has no dry run, so we stop a query once the table's queries together pass the cap."""
        options, cap, pause = self._address.options, self.settings.max_gigabytes_billed * GIGABYTE, 0.05
        if self._scanned > cap:
            raise self.too_expensive()
        self._query = self._client.start_query_execution(
            QueryString=statement,
            QueryExecutionContext={"Catalog": self._catalog},
            WorkGroup=options.get("work_group", "primary"),
            **(
                {"ResultConfiguration": {"OutputLocation": options["staging_dir"]}}
                if "staging_dir" in options
                else {}
            ),
        )["QueryExecutionId"]
        while True:
            found: dict[str, Any] = self._client.get_query_execution(QueryExecutionId=self._query)[
                "QueryExecution"
            ]
            scanned, status = (
                self._scanned + found.get("Statistics", {}).get("DataScannedInBytes", 0),
                found["Status"],
            )
            if scanned > cap or status["State"] not in ("QUEUED", "RUNNING"):
                break
            time.sleep(pause := min(LONGEST_PAUSE, 1.5 * pause))
        self._scanned = scanned
        if scanned > cap:
            self.cancel()
            raise self.too_expensive()
        if status["State"] != "SUCCEEDED":
            cause = without_values(status.get("StateChangeReason", "it was cancelled"))
            raise (
                self.refusal(cause)
                if cause.startswith(REFUSED)
                else ServiceError(f"Athena could not run a query: {cause}")
            )
        return found

    def fetch_frame(self, statement: str, dtypes: Sequence[pl.DataType] = ()) -> pl.DataFrame:
        """The API hands over a thousand rows at a time, so more come from the file that Athena wrote."""
        found = self._run(statement)
        pages = iter(self._client.get_paginator("get_query_results").paginate(QueryExecutionId=self._query))
        first, place = next(pages), found.get("ResultConfiguration", {}).get("OutputLocation")
        types = [
            type_of(one["Type"], RESULT_TYPES)
            for one in first["ResultSet"]["ResultSetMetadata"]["ColumnInfo"]
        ]
        schema = {f"c{n}": pl.String() for n in range(len(types))}
        if first.get("NextToken") and place:
            bucket, _, key = place.removeprefix("s3://").partition("/")
            file = self._session.client("s3").get_object(Bucket=bucket, Key=key)["Body"].read()
            text = pl.read_csv(file, has_header=False, schema=schema)[1:]
        else:
            rows = [
                [cell.get("VarCharValue") for cell in row["Data"]]
                for page in (first, *pages)
                for row in page["ResultSet"]["Rows"]
            ]
            text = pl.DataFrame(rows[found.get("StatementType", "DML") == "DML" :], schema, orient="row")
        return pl.DataFrame(
            values == "true" if type_ is Type.BOOLEAN else from_text(values, DTYPES.get(type_, pl.String()))
            for values, type_ in zip(text, types, strict=True)
        )

    def fetch_rows(self, statement: str) -> Sequence[Sequence[Any]]:
        return self.fetch_frame(statement).rows()

    def cancel(self) -> None:
        with suppress(ClientError):  # it has ended
            self._client.stop_query_execution(QueryExecutionId=self._query)

    def failure(self, error: Exception) -> Exception:
        status = (
            error.response["ResponseMetadata"].get("HTTPStatusCode") if isinstance(error, ClientError) else 0
        )
        code = error.response["Error"].get("Code", "") if isinstance(error, ClientError) else ""
        if (
            isinstance(error, NoCredentialsError)
            or status == 403
            or code.startswith(("Unrecognized", "InvalidSig", "Expired", "AccessDenied"))
        ):
            return ServiceError(
                "Athena refused the login. Check your AWS keys, and their rights on Athena, Glue and S3."
            )
        if isinstance(error, ClientError):
            cause = without_values(error.response["Error"].get("Message") or code)
            return (
                self.refusal(cause)
                if code == "InvalidRequestException"
                else ServiceError(f"Athena could not run a query: {cause}")
            )
        if isinstance(error, Unreachable | HTTPClientError):
            unknown = ServiceError(
                f"Cannot connect to Athena in {self._address.host}. Check the region in SODAGEN_SOURCE."
            )
            return ConnectionError("Athena does not answer.") if self._query else unknown
        return ServiceError(f"Cannot use Athena: {error}") if isinstance(error, BotoCoreError) else error

    def for_soda(self, table: Table, version: int, folder: Path) -> dict[str, Any]:
        options = self._address.options
        place = {"region_name": self._address.host, "work_group": options.get("work_group", "primary")}
        connection = {
            "type": "athena",
            **place,
            "catalog": self._catalog,
            "staging_dir": options.get("staging_dir", "-"),
        }
        arguments = {"s3_staging_dir": options.get("staging_dir"), "poll_interval": 0.1}
        return {
            "connection": connection | ({"schema": table.schema} if version == 3 else {}),
            "driver": {"module": "pyathena", "arguments": arguments},
        }

    def close(self) -> None:
        self._client.close()
