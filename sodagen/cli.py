"""The command line: each command is a thin call into the library."""

import gc
import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import sodagen
from sodagen.cli_options import PANELS, with_settings
from sodagen.progress import remark
from sodagen.storage import save

app = typer.Typer(
    help="Soda data-quality checks from a table's name.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would show local variables, and with them data and passwords
    context_settings={"help_option_names": ["-h", "--help"]},
)

TableName = Annotated[
    str,
    typer.Argument(
        metavar="TABLE",
        help="A table or view in the source, a Parquet, CSV or xlsx file, or a partitioned folder.",
    ),
]
Output = Annotated[
    Path | None, typer.Option("-o", "--output", help="Write to this file, not to standard output.")
]
Force = Annotated[bool, typer.Option("--force", help="Replace that file even if it differs.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"sodagen {version('sodagen')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
@with_settings(*PANELS)
def suite(table: TableName, output: Output = None, force: Force = False, **options: Any) -> None:
    """Write SodaCL checks, for Soda Core 3."""
    _deliver(sodagen.suite(table, **options).yaml, output, force)


@app.command()
@with_settings(*PANELS)
def contract(table: TableName, output: Output = None, force: Force = False, **options: Any) -> None:
    """Write a data contract, for Soda Core 4."""
    found = sodagen.contract(table, **options)
    if output:
        remark(f"Wrote {', '.join(map(str, found.save(output, force)))}.")
        return
    if len(found.parts) > 1:
        remark(
            f"The contract has {len(found.parts)} parts, which Soda needs in a file each. "
            "Give -o to get those."
        )
    _deliver(found.yaml, None, force)


@app.command()
@with_settings(*PANELS)
def plan(
    table: TableName, as_json: AsJson = False, output: Output = None, force: Force = False, **options: Any
) -> None:
    """Show how the table will be read, why, and with what SQL."""
    found = sodagen.plan(table, **options)
    _deliver(f"{_json(found.to_dict()) if as_json else found}\n", output, force)


@app.command()
@with_settings(*PANELS)
def profile(
    table: TableName, as_json: AsJson = False, output: Output = None, force: Force = False, **options: Any
) -> None:
    """Show each column's metrics in three windows. -o FILE.csv or FILE.json saves them."""
    found, suffix = sodagen.profile(table, **options), output.suffix.lower() if output else ""
    text = (
        found.to_json()
        if as_json or suffix == ".json"
        else found.to_csv()
        if suffix == ".csv"
        else f"{found}\n"
    )
    _deliver(text, output, force)


@app.command()
@with_settings(*PANELS)
def backtest(
    table: TableName,
    checks: Annotated[
        Path | None, typer.Option(help="Score this SodaCL file or contract, in real Soda.")
    ] = None,
    periods: Annotated[int | None, typer.Option(help="How many of the latest periods to replay.")] = None,
    seed: Annotated[int, typer.Option(help="For drawing the faults.")] = 0,
    as_json: AsJson = False,
    output: Output = None,
    force: Force = False,
    **options: Any,
) -> None:
    """Fit on earlier periods, replay the later ones, and inject faults into copies of them."""
    found = sodagen.backtest(table, checks, periods, seed, **options)
    _deliver(f"{_json(found.to_dict()) if as_json else found}\n", output, force)


@app.command()
@with_settings("Source", "Model", "Catalog")
def doctor(**options: Any) -> None:
    """Test the source, the model and the catalog, and say what to fix."""
    from sodagen.doctor import examine
    from sodagen.settings import load_settings

    worst = 0
    for finding in examine(load_settings(**options)):
        print(f"{finding.part:8} {finding.state:7} {finding.detail}", flush=True)
        worst = max(worst, finding.exit_code)
    raise typer.Exit(worst)


def _json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def _deliver(text: str, output: Path | None, force: bool) -> None:
    if output:
        save({output: text}, force)
        remark(f"Wrote {output}.")
    else:
        # As bytes, so that a redirected file is UTF-8 whatever the console's code page.
        typer.echo(text.encode(), nl=False)


def main() -> None:
    gc.set_threshold(
        100_000
    )  # by default, collecting takes a sixth of the time that the libraries need to load
    try:
        app(prog_name="sodagen")
    except sodagen.SodagenError as error:
        remark(f"Error: {error}")
        sys.exit(error.exit_code)
