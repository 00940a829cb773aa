"""Checks as test cases in OpenMetadata, with their results. No explanation, query or error text is sent."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from typing import Any
from urllib.parse import quote

import httpx
from pydantic import BaseModel

from sodagen.catalogs.openmetadata import Refused, ask, connect, expecting_its_replies, reserved, table_in
from sodagen.checks.grains import StartTime
from sodagen.common.rounding import plain_number, readable, with_unit
from sodagen.common.text import as_plain_text, digest
from sodagen.errors import InputError, SodagenError
from sodagen.running.results import RUNNING, Report, Result, limits_in_words
from sodagen.settings.model import Settings
from sodagen.table import Table

# It has no status for a warning. Aborted shows in yellow, and opens no incident.
STATUSES = {"pass": "Success", "fail": "Failed", "warn": "Aborted", "error": "Aborted", "skipped": "Aborted"}
ABOUT = "A data-quality check that sodagen runs in Soda."
VERSIONS = 60_000  # of one period's result, each a millisecond after the last


class NoSuchTable(InputError):
    """The catalog has not one table that the results belong to, and waiting will not change that."""


class Case(BaseModel):
    name: str
    title: str
    column: str | None
    timestamp: int
    result: dict[str, Any]


class Publication(BaseModel):
    """One report, as it waits in the store."""

    table: tuple[str | None, str | None, str]  # its database, schema and name
    full_name: str | None
    cases: list[Case]

    @classmethod
    def of(cls, report: Report, table: Table | None, settings: Settings) -> "Publication":
        schema, _, name = report.table.rpartition(".")
        today = datetime.now(UTC).date()
        # Or the catalog would go on showing that they could not.
        ran = [] if any(one.name == RUNNING for one in report.results) else [Result(RUNNING, "pass")]
        cases = [
            _case(one, None if one.name == RUNNING else report.period, today, settings)
            for one in (*report.results, *ran)
            if one.outcome in STATUSES
        ]
        place = (table.database, table.schema, table.name) if table else (None, schema or None, name)
        return cls(table=place, full_name=settings.catalog_table, cases=cases)


def _case(result: Result, period: date | None, today: date, settings: Settings) -> Case:
    """A result has its period's time, so that a backfill does not pass for the newest."""
    words = [f"{result.outcome.upper()}{f' on {period}' if period else ''}."]
    values = []
    # A personal column's results have no value, and its limits might tell one.
    if result.value is not None:
        limits = limits_in_words({"fail": result.fail_limit, "warn": result.warn_limit})
        words += [f"{with_unit(readable(result.value), result.unit)}.", limits]
        values = [{"name": "value", "value": plain_number(result.value)}]
    plain = re.sub(r"\W", "_", result.id, flags=re.ASCII)[:100]
    return Case(
        name="sodagen_"
        + ("can_run" if result.name == RUNNING else plain if plain == result.id else digest(result.id)),
        title=as_plain_text(result.name),
        column=result.column,
        timestamp=1000
        * int(StartTime.of(period or today).replace(tzinfo=settings.timezone if period else UTC).timestamp()),
        result={
            "testCaseStatus": STATUSES[result.outcome],
            "result": " ".join(words).strip(),
            "testResultValue": values,
        },
    )


class Publisher:
    """It asks for each table, definition and test case once."""

    def __init__(self, client: httpx.Client) -> None:
        self._client, self._defined = client, set[str]()
        self._tables: dict[object, Any] = {}
        self._cases: dict[tuple[str, str], str] = {}

    def publish(self, publication: Publication) -> None:
        with expecting_its_replies():
            for name, case in self._test_cases(publication):
                path = f"dataQuality/testCases/testCaseResults/{quote(name, safe='')}"
                known = ask(self._client, path, startTs=case.timestamp, endTs=case.timestamp + VERSIONS)[
                    "data"
                ]
                last = max(known, key=lambda one: one["timestamp"], default={"timestamp": case.timestamp - 1})
                # To delete a result takes the right to delete the table, so a new one goes after it.
                if last.get("result") != case.result["result"]:
                    ask(self._client, path, "POST", case.result | {"timestamp": last["timestamp"] + 1})

    def _test_cases(self, publication: Publication) -> Iterator[tuple[str, Case]]:
        (database, schema, name), key = publication.table, (publication.table, publication.full_name)
        if key not in self._tables:
            try:
                self._tables[key] = table_in(
                    self._client, Table(name, (), schema, database), publication.full_name
                )
            except InputError as error:  # it has several
                raise NoSuchTable(str(error)) from None
        if not (table := self._tables[key]):
            raise NoSuchTable(f"{name} is not in the catalog. Set catalog_table to its full name there.")
        # A development database has the same schemas and tables.
        own = table["fullyQualifiedName"].replace('"', "").casefold()
        if database and not publication.full_name and f".{database}.".casefold() not in own:
            raise NoSuchTable(
                f"The catalog has {table['fullyQualifiedName']}, but the checks ran in {database}. "
                "If that is the same table, set catalog_table to its full name."
            )
        # A link cannot hold these marks, so such a column's checks go on the table.
        linkable = (one["name"] for one in table["columns"] if not re.search(r"[<>|]|::|^:|:$", one["name"]))
        columns = {one.casefold(): one for one in linkable}
        for case in publication.cases:
            column = columns.get(reserved(case.column or "").casefold())
            link = f"<#E::table::{table['fullyQualifiedName']}{f'::columns::{column}' if column else ''}>"
            if (link, case.name) not in self._cases:
                body = {"name": case.name, "displayName": case.title, "entityLink": link}
                body["testDefinition"] = self._definition("COLUMN" if column else "TABLE")
                self._cases[link, case.name] = ask(self._client, "dataQuality/testCases", "PUT", body)[
                    "fullyQualifiedName"
                ]
            yield self._cases[link, case.name], case

    def _definition(self, kind: str) -> str:
        """For Soda as the platform, so that OpenMetadata does not try to run it."""
        name, path = f"sodagen{kind.title()}Check", "dataQuality/testDefinitions"
        if name not in self._defined and not ask(self._client, f"{path}/name/{name}"):
            ask(
                self._client,
                path,
                "PUT",
                {"name": name, "description": ABOUT, "entityType": kind, "testPlatforms": ["Soda"]},
            )
        self._defined.add(name)
        return name


def publish(publications: Sequence[Publication], settings: Settings) -> Iterator[SodagenError | None]:
    """For each, why it could not be published. Once the catalog fails, the rest are not tried."""
    tried = 0
    try:
        if not settings.catalog_url:
            raise InputError("SODAGEN_CATALOG_URL is not set.")
        with connect(settings) as client:
            publisher = Publisher(client)
            for publication in publications:
                try:
                    publisher.publish(publication)
                    yield None
                except (NoSuchTable, Refused) as error:
                    yield error
                tried += 1
    except SodagenError as error:
        yield from [error] * (len(publications) - tried)
