"""What the commands share: arguments, and ways to hand over a result."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from sodagen.common.files import save
from sodagen.common.progress import remark

TABLE_HELP = "A table or view in the source, a Parquet, CSV or xlsx file, or a partitioned folder."
TableName = Annotated[str, typer.Argument(metavar="TABLE", help=TABLE_HELP)]
Output = Annotated[
    Path | None,
    typer.Option("-o", "--output", metavar="FILE", help="Write to this file, not to standard output."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace that file even if it differs.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def as_json_text(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)


def deliver(text: str, output: Path | None = None, force: bool = False) -> None:
    if output:
        save({output: text}, force)
        remark(f"Wrote {output}.")
    else:
        # As bytes, so that a redirected file is UTF-8 whatever the console's code page.
        typer.echo(text.encode(), nl=False)
