"""A checks file that has been moved or renamed keeps its results and incidents."""

from pathlib import Path

import sqlalchemy as sa

from sodagen.common.progress import remark
from sodagen.errors import InputError
from sodagen.formats.file import SCHEMA_ID
from sodagen.formats.finding import files_for
from sodagen.recording.store.database import Store
from sodagen.recording.store.incidents import Incident
from sodagen.recording.store.tables import figures, incidents, runs
from sodagen.running.checking import name_in_store
from sodagen.running.results import PAST, RUNNING, Report


def file_of(store: Store, project: Path, incident: Incident) -> Path:
    if (path := project / incident.file).is_file():
        return path
    is_of_any_file = incident.check_id in (PAST, RUNNING, SCHEMA_ID)
    found = [
        one
        for one, file in files_for(incident.table, project)
        if is_of_any_file
        or any(check.id == incident.check_id or check.title == incident.check for check in file.checks())
    ]
    found = [one for one in found if one.name == path.name] or found
    if len(found) != 1:
        has = f"{len(found)} files" if found else "no other file"
        raise InputError(
            f"{incident.file} is gone, and the project has {has} with that check of {incident.table}. "
            f"Put it back, or end the incident with `sodagen incidents resolve {incident.id}`."
        )
    _rename(store, incident.table, incident.file, name_in_store(found[0], project))
    return found[0]


def copy_of(incident: Incident, project: Path) -> str | Path | None:
    """The data that was checked in place of the file's own, if any."""
    return (path if (path := project / incident.data).exists() else incident.data) if incident.data else None


def follow_move(store: Store, project: Path, blank: Report, mark: str) -> None:
    """`mark` tells this file from another project's for the same table, as a store may be shared."""
    own = (runs.c.source == blank.source) & (runs.c.table_name == blank.table) & (runs.c.file != blank.file)
    last = sa.select(sa.func.max(runs.c.id)).where(own, runs.c.outcome != "error").group_by(runs.c.file)
    with store.reading() as connection:
        others = connection.execute(sa.select(runs.c.file, runs.c.about).where(runs.c.id.in_(last))).all()
    for file, about in others:
        if (about or {}).get("mark") == mark and not (project / file).exists():
            _rename(store, blank.table, file, blank.file)


def _rename(store: Store, table: str, old: str, new: str) -> None:
    """Where both names have a period, the newer name's result stands."""
    later = runs.alias()
    same = (
        later.c[name].is_not_distinct_from(runs.c[name])
        for name in ("source", "table_name", "data", "period", "hour")
    )
    with store.writing() as connection:
        twice = (
            runs.update()
            .filter_by(table_name=table, file=old)
            .where(sa.exists().where(later.c.file == new, *same))
        )
        connection.execute(twice.values(is_latest=False))
        if connection.execute(sa.select(figures.c.id).filter_by(table_name=table, file=old)).first():
            connection.execute(figures.delete().filter_by(table_name=table, file=new))
        for own in (runs, incidents, figures):
            connection.execute(own.update().filter_by(table_name=table, file=old).values(file=new))
    remark(f"{old} is now {new}, and keeps its results and incidents.")
