"""`suite` and `contract`."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sodagen.cli.common import TABLE_HELP, deliver
from sodagen.cli.options import GENERATING, with_settings
from sodagen.common.progress import remark
from sodagen.errors import InputError, SodagenError

if TYPE_CHECKING:
    from sodagen.generating.agreements import Relations
    from sodagen.generating.generated import Generated

NEEDS_FOLDER = "These are several tables, and each gets a file. Give -o a folder, such as -o checks."
Tables = Annotated[
    list[str],
    typer.Argument(
        metavar="TABLE...",
        help=f"{TABLE_HELP} With -o DIR also several, 'sales.*', dbt's tag:NAME, or a folder of files.",
    ),
]
Into = Annotated[
    str | None,
    typer.Option(
        "-o",
        "--output",
        metavar="PATH",
        help="Write to this file or folder, and keep the edits in what is there.",
    ),
]
Afresh = Annotated[bool, typer.Option("--force", help="Start afresh: replace the file, edits and all.")]
Diff = Annotated[bool, typer.Option("--diff", help="Show what would change in the file, and write nothing.")]
Stale = Annotated[
    bool,
    typer.Option("--check", help="Write nothing, and exit 1 if the file is out of date or has a held check."),
]


@with_settings(*GENERATING)
def suite(
    tables: Tables,
    output: Into = None,
    force: Afresh = False,
    diff: Diff = False,
    check: Stale = False,
    **options: Any,
) -> None:
    """Write SodaCL checks, for Soda Core 3."""
    raise typer.Exit(_Writing(3, output, force, diff, check).run(tables, options))


@with_settings(*GENERATING)
def contract(
    tables: Tables,
    output: Into = None,
    force: Afresh = False,
    diff: Diff = False,
    check: Stale = False,
    **options: Any,
) -> None:
    """Write a data contract, for Soda Core 4."""
    raise typer.Exit(_Writing(4, output, force, diff, check).run(tables, options))


class _Writing:
    def __init__(self, soda: int, output: str | None, force: bool, diff: bool, check: bool) -> None:
        self.folder = bool(output and (output.endswith(("/", os.sep)) or Path(output).is_dir()))
        self.output = Path(output) if output else None
        self.soda, self.force, self.diff, self.check = soda, force, diff, check
        if (diff or check) and (force or not output):
            raise InputError("--diff and --check compare with a file. Give -o, and no --force.")

    def run(self, names: list[str], options: dict[str, Any]) -> int:
        from sodagen.generating.generate import generate
        from sodagen.generating.many import expand, is_one_table
        from sodagen.settings.config import is_pattern
        from sodagen.settings.dbt_manifest import TAG

        output = self.output
        several = (
            len(names) > 1
            or names[0].startswith(TAG)
            or (is_pattern(names[0]) and not Path(names[0]).exists())
        )
        if output and (several or self.folder or (Path(names[0]).is_dir() and not output.suffix)):
            tables = expand(names, options)
            if tables != names or several or self.folder:
                return self._many(tables, options, output)
        if several or not is_one_table(names[0]):
            raise InputError(NEEDS_FOLDER)
        found = generate(names[0], self.soda, options, None if self.force else output)
        if output:
            deliver(found.diff if self.diff else "")
            said = self._finish(found, output)
            remark(f"{output}: {said}." if found.before or self.diff or self.check else f"Wrote {output}.")
            return int(self.check and bool(found.changes))
        if len(found.parts) > 1:
            remark(
                f"The contract has {len(found.parts)} parts, which Soda needs in a file each. "
                "Give -o to get those."
            )
        deliver(found.yaml)
        return 0

    def _finish(self, found: "Generated", path: Path) -> str:
        if self.diff or self.check:
            return f"{found.changes} (not written)" if found.changes else str(found.changes)
        for further in found.save(path, self.force)[1:]:
            remark(f"{further} has a further part of the contract.")
        return (
            str(found.changes)
            if found.before
            else f"{len(found.checks) + found.suite.settings.wants('schema'):,} checks"
        )

    def _many(self, tables: list[str], options: dict[str, Any], folder: Path) -> int:
        from sodagen.common.processes import in_processes
        from sodagen.generating.many import jobs_for, paths_for, relations_among

        if folder.suffix.lower() in (".yml", ".yaml") and not folder.is_dir():
            raise InputError(NEEDS_FOLDER)
        jobs = list(zip(tables, paths_for(tables, self.soda, options, folder), strict=True))
        work, lines, codes = partial(self._one, options, relations_among(tables, options)), [], []
        for diff, line, code in in_processes(work, jobs, jobs_for(tables, options)):
            deliver(diff)
            lines.append(line)
            codes.append(code)
        remark("\n".join(["", f"{sum(code < 2 for code in codes):,} of {len(codes):,} tables done:", *lines]))
        return max(codes)

    def _one(
        self, options: dict[str, Any], relations: "Relations", table: str, path: Path
    ) -> tuple[str, str, int]:
        """The diff, the line for the summary and the exit code. One table's error does not stop the rest."""
        from sodagen.generating.generate import generate

        remark(f"{table}:")
        try:
            found = generate(table, self.soda, options, None if self.force else path, relations)
            said = [self._finish(found, path)]
        except SodagenError as error:
            return "", f"  {table}: FAILED. {error}", error.exit_code
        said += [f"{', '.join(one.columns)} refers to {one.table}" for one in found.suite.settings.references]
        said += [
            f"{one.column or 'the number of rows'} agrees with {one.table}"
            for one in found.suite.settings.totals
        ]
        return (
            found.diff if self.diff else "",
            f"  {path}: {'; '.join(said)}",
            int(self.check and bool(found.changes)),
        )
