"""Where an incident's checks and data are now. A checks file that has been moved keeps its results."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from sodagen.common.progress import remark
from sodagen.errors import InputError
from sodagen.formats.finding import files_for
from sodagen.recording.store.database import Store
from sodagen.recording.store.incidents import Incident, listed
from sodagen.recording.store.tables import figures, incidents, runs
from sodagen.running.checking import name_in_store
from sodagen.running.context import mark_of
from sodagen.running.results import FROM_THE_STORE, RUNNING, UNKNOWN_SOURCE, Report
from sodagen.settings.loading import in_project, load_settings
from sodagen.sources.urls import source_label


def options_for(incident: Incident, options: Mapping[str, Any]) -> dict[str, Any]:
    """What other data does says nothing of an incident."""
    own = in_project(options)
    if incident.source == source_label(None):
        return own | {"source": None}
    if (label := source_label(load_settings(**own))) != incident.source != UNKNOWN_SOURCE:
        now = "no source is set" if label == source_label(None) else f"the source is {label}"
        raise InputError(f"Incident {incident.id} is about {incident.source}, but {now}. Give --source.")
    return own


def copy_of(incident: Incident, project: Path) -> str | Path | None:
    """The data that was checked in place of the file's own, if any."""
    return (path if (path := project / incident.data).exists() else incident.data) if incident.data else None


def file_of(store: Store, project: Path, incident: Incident) -> Path:
    if (path := project / incident.file).is_file():
        return path
    if not (moved := _moved(store, project, Report(incident.file, incident.source, incident.table, None))):
        raise InputError(
            f"{incident.file} is gone, and no one file in the project has taken its place. "
            f"Put it back, or end the incident with `sodagen incidents resolve {incident.id}`."
        )
    return moved


def follow_move(store: Store, project: Path, blank: Report) -> None:
    """Before a file's first run under its name."""
    names = _names(store, blank)
    for name in () if blank.file in names else sorted(names):
        old = Report(name, blank.source, blank.table, None)
        moved = None if (project / name).exists() else _moved(store, project, old)
        if moved and name_in_store(moved, project) == blank.file:
            with store.writing() as connection:
                for own in (runs, incidents, figures):
                    connection.execute(own.update().filter_by(**_place(old)).values(file=blank.file))
            remark(f"{name} is now {blank.file}, and keeps its results and incidents.")
            return


def _place(report: Report) -> dict[str, str]:
    return {"source": report.source, "table_name": report.table, "file": report.file}


def _names(store: Store, report: Report) -> set[str]:
    same = sa.select(runs.c.file).filter_by(kind="check", source=report.source, table_name=report.table)
    with store.reading() as connection:
        return set(connection.scalars(same.distinct()))


def _moved(store: Store, project: Path, old: Report) -> Path | None:
    """The one file that is from the same fit, has not run under its own name, and has each check that alarms.

    A store may be shared, so a file that is not here may well be another project's.
    """
    with store.reading() as connection:
        abouts = sa.select(runs.c.about).filter_by(**_place(old)).order_by(runs.c.id.desc()).limit(100)
        mark = next(
            (about["mark"] for about in connection.scalars(abouts) if about and "mark" in about), None
        )
    known = _names(store, old)
    alarming = [
        one for one in listed(store, of=old) if one.check_id not in FROM_THE_STORE and one.check != RUNNING
    ]
    found = [
        path
        for path, file in files_for(old.table, project)
        if name_in_store(path, project) not in known
        # An earlier release kept no mark.
        if (mark_of(file) == mark if mark else path.name == Path(old.file).name)
        if all(any(c.id == one.check_id or c.title == one.check for c in file.checks()) for one in alarming)
    ]
    found = [path for path in found if path.name == Path(old.file).name] or found
    return found[0] if len(found) == 1 else None
