"""`dbt` and `odcs`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sodagen.cli.common import TABLE_HELP, deliver
from sodagen.cli.options import GENERATING, with_settings
from sodagen.cli.writing import Diff, Stale
from sodagen.common.progress import remark
from sodagen.errors import InputError, SodagenError

if TYPE_CHECKING:
    from sodagen.generating.exporting import Exported

HOW_TO_RUN = (
    "To run them: dbt test -s tag:sodagen --vars 'check_date: YYYY-MM-DD'. Without that variable they check "
    "the last period before now, also in `dbt build`, unless you give it --exclude tag:sodagen."
)
Afresh = Annotated[
    bool,
    typer.Option(
        "--force", help="Fit all of sodagen's checks afresh, even those that you edited or deleted."
    ),
]


@with_settings(*GENERATING)
def dbt(
    tables: Annotated[
        list[str], typer.Argument(metavar="TABLE...", help="Models, source.table, tag:NAME, or tables.")
    ],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FOLDER", help="The dbt project.")],
    force: Afresh = False,
    diff: Diff = False,
    check: Stale = False,
    **options: Any,
) -> None:
    """Write the checks as tests into a dbt project."""
    from sodagen.formats.exports.dbt import DbtTests
    from sodagen.generating.exporting import export
    from sodagen.generating.many import expand

    options["dbt_project"] = output
    names, codes = expand(tables, options), []
    # One by one, as they may share a file.
    for name in names:
        try:
            if len(names) > 1:
                remark(f"{name}:")
            codes.append(_finish(export(name, DbtTests, options, None, force), diff, check))
        except SodagenError as error:
            remark(f"Error: {error}")
            codes.append(error.exit_code)
    if 0 in codes and not (diff or check):
        remark(HOW_TO_RUN)
    raise typer.Exit(max(codes))


@with_settings(*GENERATING)
def odcs(
    table: Annotated[str, typer.Argument(metavar="TABLE", help=TABLE_HELP)],
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="Write to this file, and keep what is there."),
    ] = None,
    force: Afresh = False,
    diff: Diff = False,
    check: Stale = False,
    **options: Any,
) -> None:
    """Write a contract in the Open Data Contract Standard."""
    from sodagen.api import odcs as contract

    if (diff or check) and not output:
        raise InputError("--diff and --check compare with a file. Give -o.")
    found = contract(table, output, force, **options)
    if output:
        raise typer.Exit(_finish(found, diff, check))
    deliver(found.yaml)


def _finish(found: "Exported", diff: bool, check: bool) -> int:
    deliver(found.diff if diff else "")
    if not (diff or check):
        found.save()
    unwritten = " (not written)" if (diff or check) and found.changes else ""
    remark(f"{next(iter(found.texts))}: {found.changes}{unwritten}.")
    return int(check and bool(found.changes))
