"""`run`, `accept`, `status` and `incidents`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import sodagen
from sodagen.cli.common import AsJson, Force, as_json_text, deliver
from sodagen.cli.options import with_settings
from sodagen.common.files import save
from sodagen.common.progress import remark
from sodagen.common.text import counted

incidents = typer.Typer(help="List the open incidents; show, recheck, resolve or mute one.")
# Neither command asks a model, but scripts give every command the same options.
NoModel = Annotated[bool | None, typer.Option("--no-llm", hidden=True)]
IncidentId = Annotated[int, typer.Argument(metavar="ID", help="As `sodagen incidents` shows it.")]

Dates = Annotated[
    list[str] | None,
    typer.Option(
        "--date", metavar="DATE", help="A day or time of the period. By default, the last whole one."
    ),
]
First = Annotated[
    str | None, typer.Option("--from", metavar="DATE", help="The first of several days or hours.")
]
Last = Annotated[str | None, typer.Option("--to", metavar="DATE", help="The last of them.")]
OtherData = Annotated[
    str | None,
    typer.Option(
        "--table", metavar="TABLE", help="The data to check, if not that which the file was made from."
    ),
]


@with_settings("Source", "Files", "Store", "Recording", "Publishing", "Processes")
def run(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Suites, contracts, or folders of them.")
    ],
    date: Dates = None,
    first: First = None,
    last: Last = None,
    table: OtherData = None,
    as_json: AsJson = False,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the results as JUnit XML.")
    ] = None,
    follow: Annotated[
        bool,
        typer.Option("--follow", help="Go on: check each period as it ends, and catch up after a pause."),
    ] = False,
    no_llm: NoModel = None,
    **options: Any,
) -> None:
    """Run checks in real Soda, record the results, and send alerts. A failure exits 1, an error 3."""
    if junit and junit.is_file() and junit.stat().st_size and b"<testsuite" not in junit.read_bytes()[:200]:
        raise sodagen.InputError(f"{junit} is not a JUnit file, and is left as it is. Give --junit another.")
    from sodagen.daily_run.files import run_files
    from sodagen.daily_run.runner import Request
    from sodagen.running.days import days_asked
    from sodagen.running.results import Run

    def show(found: Run) -> None:
        # What could not be delivered is not known yet.
        known = {key: value for key, value in found.to_dict().items() if key != "undelivered"}
        try:
            deliver(f"{as_json_text(known) if as_json else found}\n")
        finally:
            if junit:
                save({junit: found.to_junit()}, force=True)

    if follow:
        if date or first or last:
            raise sodagen.InputError("--follow goes by the clock. Leave out --date, --from and --to.")
        from sodagen import following

        following.follow(files, table, options, show)
    request = Request(days_asked(date, first, last), table=table, may_spread=True)
    raise typer.Exit(run_files(files, request, options, show).exit_code)


@with_settings("Source", "Files", "Store", "Recording")
def accept(
    what: Annotated[
        str, typer.Argument(metavar="INCIDENT|FILE", help="An incident's id, or a suite or contract.")
    ],
    date: Dates = None,
    first: First = None,
    last: Last = None,
    check: Annotated[
        list[str] | None,
        typer.Option(
            "--check", metavar="CHECK", help="Only the check with this id or name. May be given many times."
        ),
    ] = None,
    table: OtherData = None,
    diff: Annotated[bool, typer.Option("--diff", help="Show the change, and write nothing.")] = False,
    no_llm: NoModel = None,
    **options: Any,
) -> None:
    """Say that an alarm was fine: change the checks as little as lets the period pass, and show the diff."""
    is_id = what.isascii() and what.isdigit() and not Path(what).exists()
    found = sodagen.accept(
        int(what) if is_id else what, date, first, last, check or (), table, not diff, **options
    )
    deliver(found.diff)
    for line in found.changes or ["Nothing alarms, so the file stays as it is."]:
        remark(line)
    for incident in found.solved:
        remark(f"Incident {incident} is solved.")


@with_settings("Source", "Store")
def status(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FILE...]", help="Only these files or folders. By default, the store's and checks/."
        ),
    ] = None,
    as_json: AsJson = False,
    send: Annotated[bool, typer.Option("--send", help="Also send it to the alert routes.")] = False,
    **options: Any,
) -> None:
    """Show each table's newest checked period. An overdue or failing table exits 1, an error 3."""
    from sodagen.recording.alerts import send_digests

    found = sodagen.status(files or (), **options)
    deliver(f"{as_json_text(found.to_dict()) if as_json else found}\n")
    if send:
        send_digests(found, options)
    raise typer.Exit(found.exit_code)


@incidents.callback(invoke_without_command=True)
@with_settings("Store")
def _list(
    context: typer.Context,
    solved: Annotated[bool, typer.Option("--all", help="The solved ones too.")] = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    context.obj = {name: value for name, value in options.items() if value is not None}
    if not context.invoked_subcommand:
        found = sodagen.incidents(solved, **options)
        text = "\n".join(map(str, found)) or ("No incidents." if solved else "No open incidents.")
        deliver(f"{as_json_text([asdict(incident) for incident in found]) if as_json else text}\n")


@incidents.command()
@with_settings("Source", "Store")
def show(
    context: typer.Context,
    incident: IncidentId,
    as_json: AsJson = False,
    rows: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the failing rows to FILE.csv or FILE.xlsx.")
    ] = None,
    limit: Annotated[int, typer.Option(metavar="N", help="The most rows to save.")] = 10_000,
    with_personal: Annotated[
        bool, typer.Option("--with-personal", help="Save personal columns too.")
    ] = False,
    force: Force = False,
    **options: Any,
) -> None:
    """Say what broke and where, and how to recheck, accept or mute it."""
    from sodagen.reports.sheets import save_sheets, sheet_path

    options, rows = options | context.obj, rows and sheet_path(rows)
    found = sodagen.incident(incident, **options)
    deliver(f"{as_json_text(found.to_dict()) if as_json else found}\n")
    if rows:
        frame = sodagen.failing_rows(incident, limit, with_personal, **options)
        save_sheets(rows, {"Rows": frame}, force)
        remark(f"Wrote {rows}: {counted(len(frame), 'row')}.")


@incidents.command()
@with_settings("Source", "Store")
def recheck(context: typer.Context, incident: IncidentId, **options: Any) -> None:
    """Run an incident's periods again, once the data is fixed. It exits as `run` does."""
    found = sodagen.recheck(incident, **options | context.obj)
    deliver(f"{found}\n")
    raise typer.Exit(found.exit_code)


@incidents.command()
@with_settings("Store")
def resolve(context: typer.Context, incident: IncidentId, **options: Any) -> None:
    """Mark an incident as solved."""
    sodagen.resolve(incident, **options | context.obj)
    remark(f"Incident {incident} is solved.")


@incidents.command()
@with_settings("Source", "Store")
def mute(
    context: typer.Context,
    incident: IncidentId,
    until: Annotated[
        str, typer.Option(metavar="DATE", help="The last day without alerts. A past one unmutes.")
    ],
    **options: Any,
) -> None:
    """Send no alerts about an incident for a while. It still blocks."""
    sodagen.mute(incident, until, **options | context.obj)
    remark(f"Incident {incident} sends no alerts up to {until}, and does after that.")
