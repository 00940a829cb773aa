"""The commands that look at a table, and write no checks."""

from pathlib import Path
from typing import Annotated, Any

import typer

import sodagen
from sodagen.cli.common import AsJson, Force, Output, TableName, as_json_text, deliver
from sodagen.cli.options import GENERATING, with_settings


@with_settings(*GENERATING)
def plan(
    table: TableName, as_json: AsJson = False, output: Output = None, force: Force = False, **options: Any
) -> None:
    """Show how the table will be read, why, and with what SQL."""
    found = sodagen.plan(table, **options)
    deliver(f"{as_json_text(found.to_dict()) if as_json else found}\n", output, force)


@with_settings(*GENERATING)
def profile(
    table: TableName, as_json: AsJson = False, output: Output = None, force: Force = False, **options: Any
) -> None:
    """Show each column's metrics in three windows. -o FILE.csv or FILE.json saves them."""
    found, suffix = sodagen.profile(table, **options), output.suffix.lower() if output else ""
    if as_json or suffix == ".json":
        text = found.to_json()
    else:
        text = found.to_csv() if suffix == ".csv" else f"{found}\n"
    deliver(text, output, force)


@with_settings(*GENERATING)
def backtest(
    table: TableName,
    checks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score this SodaCL file or contract, in real Soda.")
    ] = None,
    periods: Annotated[
        int | None, typer.Option(metavar="N", help="How many of the latest periods to replay.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="For drawing the faults.")] = 0,
    as_json: AsJson = False,
    output: Output = None,
    force: Force = False,
    **options: Any,
) -> None:
    """Fit on earlier periods, replay the later ones, and inject faults into copies of them."""
    found = sodagen.backtest(table, checks, periods, seed, **options)
    deliver(f"{as_json_text(found.to_dict()) if as_json else found}\n", output, force)


@with_settings(*GENERATING, "Store")
def report(
    table: Annotated[
        str | None,
        typer.Argument(metavar="[TABLE]", help="Or a checks file. Without one, the page is about the store."),
    ] = None,
    checks: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The table's checks file. By default, it is looked for."),
    ] = None,
    output: Output = None,
    force: Force = False,
    **options: Any,
) -> None:
    """Write a self-contained page: a table's checks with their history, or the stored results."""
    from sodagen.reports.pages import is_our_page

    page = sodagen.report(table, checks, **options) if table or checks else sodagen.overview(**options)
    deliver(page, output, force or bool(output and is_our_page(output)))
