"""`compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import sodagen
from sodagen.cli.common import Force, TableName, deliver
from sodagen.cli.options import with_settings
from sodagen.cli.running import NoModel
from sodagen.common.progress import remark


@with_settings("Source", "Files", "Plan", "Comparing", "Catalog", "Store", "Recording")
def compare(
    table: TableName,
    date: Annotated[
        list[str] | None,
        typer.Option(
            "--date",
            metavar="DATE",
            help="A day of the period; may be given many times. By default, the latest.",
        ),
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="DATE", help="By default, the period before.")
    ] = None,
    original: Annotated[
        str | None,
        typer.Option(
            "--with", metavar="TABLE", help="Compare the whole table with this one, such as production's."
        ),
    ] = None,
    key: Annotated[
        str | None, typer.Option(metavar="A,B", help="With --with: what tells rows apart.")
    ] = None,
    tolerance: Annotated[
        float | None, typer.Option(metavar="PERCENT", help="With --with: the difference that still exits 0.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--output",
            metavar="FILE",
            help="Write it all to FILE.csv or FILE.xlsx; with --with, as Markdown.",
        ),
    ] = None,
    force: Force = False,
    no_llm: NoModel = None,
    **options: Any,
) -> None:
    """Show what moved between two periods, column by column; or, with --with, how a copy differs."""
    from sodagen.reports.sheets import sheet_path
    from sodagen.run_api import compared

    if original:
        if date or against:
            raise sodagen.InputError("--with compares all periods. To take only some, give --where.")
        differences = sodagen.compare_tables(table, original, tolerance or 0, key=key, **options)
        deliver(f"{differences}\n", output, force)
        raise typer.Exit(differences.exit_code)
    if key or tolerance is not None:
        raise sodagen.InputError("--key and --tolerance go with --with. For periods, set `tolerances`.")
    output = sheet_path(output) if output else None
    found, keep = compared(table, date, against, options)
    try:
        if output:
            found.save(output, force)
            remark(f"Wrote {output}: {len(found.flagged):,} flagged.")
        else:
            deliver(f"{found}\n")
    finally:
        keep()
