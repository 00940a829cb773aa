"""The commands, and the program's entry point."""

import logging
import os
import sys
from contextlib import suppress
from typing import Annotated, Any

import typer

import sodagen
from sodagen.cli import comparing, exporting, looking, running, writing
from sodagen.cli.options import with_settings
from sodagen.common.memory import spare_collections
from sodagen.common.progress import remark
from sodagen.errors import DiskFull, naming_full_disk

app = typer.Typer(
    help="Soda data-quality checks from a table's name.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would show local variables, and with them data and passwords
    context_settings={"help_option_names": ["-h", "--help"]},
)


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


for command in (
    writing.suite,
    writing.contract,
    exporting.dbt,
    exporting.odcs,
    looking.plan,
    looking.profile,
    looking.backtest,
    looking.report,
):
    app.command()(command)
app.command()(running.run)
app.command()(running.accept)
app.command()(running.status)
app.command()(comparing.compare)
app.add_typer(running.incidents, name="incidents")


@app.command()
@with_settings("Source", "Model", "Catalog", "Store")
def doctor(
    install_soda: Annotated[
        bool, typer.Option("--install-soda", help="Fetch both Sodas now, for the configured source.")
    ] = False,
    **options: Any,
) -> None:
    """Test the settings, the source, the model and the catalog, and say what to fix."""
    from sodagen.cli.doctor import examine
    from sodagen.settings.loading import load_settings

    worst = 0
    for finding in examine(load_settings(**options), install_soda):
        print(f"{finding.part:8} {finding.state:7} {finding.detail}", flush=True)
        worst = max(worst, finding.exit_code)
    raise typer.Exit(worst)


def _flush_output() -> None:
    """Left to the program's end, a failure would give a traceback and exit code 120."""
    try:
        with suppress(BrokenPipeError), naming_full_disk("the output"):
            sys.stdout.flush()
    except DiskFull:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for what is still in the buffer
        raise


def main() -> None:
    spare_collections()
    logging.raiseExceptions = False  # a query log that cannot be written is told once, when it is closed
    try:
        with naming_full_disk("the output or a temporary file"):
            try:
                app(prog_name="sodagen")
            finally:
                _flush_output()
    except sodagen.SodagenError as error:
        with suppress(OSError):  # standard error may be on the full disk
            remark(f"Error: {error}")
        sys.exit(error.exit_code)
