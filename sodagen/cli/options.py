"""The settings that have a command-line option. Values go to `Settings` as text, which checks them."""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Annotated, Any, TypeAlias

import typer

# Setting: what its value looks like (None for a switch), and its help.
Options: TypeAlias = dict[str, tuple[str | None, str]]

PROJECT: Options = {
    "project": ("FOLDER", "Where sodagen.yml and .env are, if not in the current folder or above it.")
}
SOURCE: Options = {
    "source": ("URL", "Such as postgresql://user@host/database. docs/sources.md has them all."),
    "dbt_project": ("FOLDER", "A dbt project, for its connection, models, tags and tests."),
    "dbt_target": ("NAME", "The target in its profile, if not the default one."),
    "max_gigabytes_billed": ("N", "On BigQuery, for one table; 200 by default."),
    "kafka_config": ("FILE", "The Kafka client's properties, such as those for TLS and SASL."),
    "log_queries": ("FILE", "Append each query to this file."),
}
FILES: Options = {
    "dataset": ("NAME", "What Soda calls the file's table, if not its stem."),
    "encoding": ("NAME", "Of a CSV file, if not UTF-8."),
    "sheet": ("NAME", "Of an xlsx file, if not the first."),
    "header_row": ("N", "The row with the column names, counted from 1, if it is not found by itself."),
    "decimal": ("MARK", ". or , where a file's numbers leave it open."),
    "date_format": ("FORMAT", "Such as %d/%m/%Y, for an unknown spelling or to settle day and month."),
    "text_columns": ("A,B", "Columns that stay text, though they look like numbers or dates."),
}
PLAN: Options = {
    "date_column": ("NAME", "The business date: a column, date,time or year,month,day, or none."),
    "kind": ("KIND", "events, snapshots, versions or state."),
    "grain": ("GRAIN", "hour, day, week or month; for a stream 1min, 5min, 15min or 60min."),
    "version_key": ("A,B", "What a table of versions has versions of, such as customer_id."),
    "version_columns": ("A,B", "A version's start, its end and, if there is one, the current flag."),
    "updated_column": ("NAME", "When a row last changed, or none."),
    "retention": ("DAYS", "How long old rows are kept; 0 if they may vanish at any time."),
    "as_of": ("DATE", "Use no rows dated after this day."),
    "where": ("SQL", "Check only the rows that meet this condition."),
    "period_filter": ("SQL", "Your own condition for a period, with {start} and {end}."),
    "windows": ("KIND", "months, or days for a huge table."),
    "sample_rate": ("SHARE", "Of the windows' rows, from 0 to 1."),
    "max_scan_rows": ("N", "The most rows of history to aggregate; past it, a sample is used."),
    "include_columns": ("A,B", "The only columns that get checks; * stands for any letters."),
    "exclude_columns": ("A,B", "Columns that get no checks."),
    "personal_columns": ("A,B", "Columns whose values must not be shown, besides those detected."),
    "public_columns": ("A,B", "Columns whose values may be shown, though they look personal."),
    "timezone": ("ZONE", "In which days begin; UTC by default."),
}
CHECKS: Options = {
    "rule": ("TEXT", "A rule of your own, in English, Russian or SQL. May be given many times."),
    "key": ("A,B", "Columns that are unique together, besides those that are declared or found."),
    "segment_by": ("A,B", "The columns whose values are each checked, in place of those that are found."),
    "measures": ("A,B", "The amounts that matter, in place of those that are found."),
    "layer": ("LAYER", "A preset: raw, cleaned, dimension, fact or reporting."),
    "include_families": ("A,B", "The only families of checks to write, such as volume,completeness."),
    "exclude_families": ("A,B", "Families of checks to leave out, such as distribution."),
    "no_totals": (None, "Among several tables, do not look for totals that agree."),
    "sensitivity": ("LEVEL", "low, normal or high."),
    "exclude_dates": ("DATES", "Past dates to leave out of the fit."),
    "quiet_dates": ("DATES", "Days on which only invariants are judged."),
    "country": ("CODE", "Whose public holidays are judged as days of their own kind, such as US or DE-BY."),
    "delay": ("N", "Without CHECK_DATE, check the period this many before now; 1 by default."),
    "freshness": (None, "Also check how old the newest row is, for runs on a clock."),
    "language": ("CODE", "Of check names: en or ru."),
}
PROCESSES: Options = {"jobs": ("N", "Tables or periods to work on at a time; up to 4 by default.")}
MODEL: Options = {
    "no_llm": (None, "Let rules answer every question."),
    "require_llm": (None, "Fail rather than fall back on rules."),
    "model": ("NAME", "llama3.1:8b by default."),
    "prompts": ("FOLDER", "Your own templates, which take the place of those of the same name."),
}
CATALOG: Options = {
    "no_catalog": (None, "Go on without the configured catalog."),
    "catalog_table": ("NAME", "The table's full name in the catalog."),
    "dbt_manifest": ("PATH", "dbt's manifest.json."),
    "readers": ("FOLDER", "SQL files that read the table. What they assume of it is checked."),
}
STORE: Options = {
    "store": ("URL", "The results store: a SQLite file (sodagen.db by default), or postgresql://.")
}
RECORDING: Options = {"no_store": (None, "Record nothing, and so send no alerts.")}
PUBLISHING: Options = {"publish": (None, "Also send the results to OpenMetadata.")}
COMPARING: Options = {
    "with_source": ("URL", "The database of the table that --with names, if it is another."),
    "no_psi": (None, "Leave out the population stability index."),
    "no_percentiles": (None, "Leave out the percentiles."),
}
PANELS = {
    "Store": STORE,
    "Recording": RECORDING,
    "Publishing": PUBLISHING,
    "Comparing": COMPARING,
    "Source": SOURCE,
    "Files": FILES,
    "Plan": PLAN,
    "Checks": CHECKS,
    "Processes": PROCESSES,
    "Model": MODEL,
    "Catalog": CATALOG,
}
GENERATING = ("Source", "Files", "Plan", "Checks", "Processes", "Model", "Catalog")
REPEATABLE = ("rule",)


def with_settings(*panels: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command these options, which arrive in its `**options`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = [p for p in signature(command).parameters.values() if p.kind is not Parameter.VAR_KEYWORD]
        offered = {"Project": PROJECT} | {panel: PANELS[panel] for panel in panels}
        added = [
            _parameter(name, *option, panel)
            for panel, options in offered.items()
            for name, option in options.items()
        ]
        command.__signature__ = signature(command).replace(parameters=[*own, *added])  # type: ignore[attr-defined]
        command.__annotations__.update({parameter.name: parameter.annotation for parameter in added})
        return command

    return decorate


def _parameter(name: str, looks: str | None, help_: str, panel: str) -> Parameter:
    option = typer.Option(
        f"--{name.replace('_', '-')}", metavar=looks, help=help_, rich_help_panel=panel, show_default=False
    )
    kind: Any = list[str] if name in REPEATABLE else str if looks else bool
    annotation: Any = Annotated[kind | None, option]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
