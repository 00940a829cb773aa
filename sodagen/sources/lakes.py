"""Table formats whose log says which Parquet files count. Without it, deleted rows would be read too."""

from pathlib import Path

from sodagen.errors import InputError

# What each keeps in its table's folder.
LOGS = {
    "_delta_log": "Delta",
    "metadata/*.metadata.json*": "Iceberg",
    ".hoodie": "Hudi",
    "snapshot/LATEST": "Paimon",
}


def refuse_table_formats(files: list[Path]) -> None:
    """Also when a file or a partition inside such a table is named, or a folder that holds one."""
    for folder in dict.fromkeys(folder for file in files for folder in file.resolve().parents):
        if name := next((name for pattern, name in LOGS.items() if any(folder.glob(pattern))), None):
            raise InputError(
                f"{folder} is a table in the {name} format, which sodagen cannot read yet: its Parquet "
                "files also hold deleted rows. Read it through Trino or Spark, or export it to Parquet."
            )
