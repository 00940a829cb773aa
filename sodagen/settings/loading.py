"""Lays the settings from each place over one another."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import StringIO
from pathlib import Path
from typing import Any, get_args

from dotenv import dotenv_values
from pydantic import BaseModel, ValidationError

from sodagen.common.yaml_text import read_text
from sodagen.errors import InputError, did_you_mean
from sodagen.settings.config import SettingsSource, applying, is_pattern, matches
from sodagen.settings.dbt_profile import connection_of, project_settings
from sodagen.settings.house import LAYERS
from sodagen.settings.model import ALERT_PREFIX, STRUCTURED, Settings, variable_for
from sodagen.settings.project import MOST_MEGABYTES, find_project
from sodagen.table import Column, Table

# From several places, these add up: to lose one would drop a rule or show personal data.
ADDED_UP = ("personal_columns", "public_columns", "rules", "thresholds", "totals", "references")
IN_PROJECT = "_in_project"


def load_settings(*names: str, remembered: Mapping[str, Any] | None = None, **options: Any) -> Settings:
    """For the table of these names. What a checks file `remembered` of earlier options comes last of all."""
    options = given_options(options)
    given = options.pop("project", None) or os.environ.get(variable_for("project"))
    is_inside = options.pop(IN_PROJECT, False)
    folder = Path(given or find_project(Path()) or "")
    if not folder.is_dir():
        raise InputError(f"There is no project folder {folder}. Name the one that holds sodagen.yml.")
    dotenv = folder / ".env"
    written = read_text(dotenv, MOST_MEGABYTES).removeprefix("\ufeff") if dotenv.is_file() else ""
    own = [
        *applying(folder, names),
        SettingsSource(
            str(dotenv), _from_variables(dotenv_values(stream=StringIO(written), interpolate=False))
        ),
    ]
    origins = [
        SettingsSource("the lock file", dict(remembered or {}), shared=True),
        *own,
        SettingsSource("the environment", _from_variables(os.environ)),
        SettingsSource("the options", options),
    ]
    layers = [
        (
            _anchored(_validated(origin), folder if is_inside or (origin in own and not given) else Path()),
            origin.shared,
        )
        for origin in origins
    ]
    found = _laid_over(layer for layer, _ in layers)
    if found.layer:
        found = _laid_over([Settings(**LAYERS[found.layer]), found])
    if found.dbt_project:
        found = _laid_over([_from_dbt(found.dbt_project, found), found])
    optional = frozenset(name for layer, shared in layers if shared for name in _columns_named(layer))
    return found.model_copy(update={"project": folder, "optional_columns": optional})


def _from_dbt(project: Path, given: Settings) -> Settings:
    """The profile's password goes to the profile's server alone."""
    manifest = project / str(project_settings(project).get("target-path", "target")) / "manifest.json"
    connection = {} if given.source else connection_of(project, given.dbt_target)
    return Settings(
        **(connection if connection.get("source") else {}),
        dbt_manifest=manifest if manifest.is_file() else None,
    )


def _anchored(layer: Settings, folder: Path) -> Settings:
    """The project's paths mean the same from any of its subfolders."""
    values = ((name, getattr(layer, name)) for name in layer.model_fields_set)
    paths = {name: folder / value for name, value in values if isinstance(value, Path)}
    return layer.model_copy(update=paths | ({"source_folder": folder} if layer.source else {}))


def in_project(options: Mapping[str, Any]) -> dict[str, Any]:
    """With `project` and an incident's number, relative paths start in the project, as in its run."""
    return {**options, IN_PROJECT: bool(options.get("project"))}


def given_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """An option that is None counts as not given. `rule` and `rules` take one rule or several."""
    given = {name: value for name, value in options.items() if value is not None}
    rules = [
        rule
        for value in (given.pop("rules", ()), given.pop("rule", ()))
        for rule in ([value] if isinstance(value, str) else value)
    ]
    return given | ({"rules": rules} if rules else {})


def columns_meant(table: Table, names: Iterable[str], settings: Settings) -> list[Column]:
    """A pattern may match nothing, and so may a field, or a name that is meant for several tables."""
    found: list[Column] = []
    for name in names:
        # Fields are known only once their column has been looked into.
        is_field = any(name.casefold().startswith(f"{c.name.casefold()}.") for c in table.columns)
        if is_pattern(name) or is_field or name in settings.optional_columns:
            found += [column for column in table.readable if matches(column.name, name)]
        else:
            found.append(table.column(name))
    return list(dict.fromkeys(found))


def _columns_named(settings: Settings) -> Iterator[str]:
    yield from (*settings.include_columns, *settings.exclude_columns, *settings.personal_columns)
    yield from (*settings.public_columns, *settings.severities, *settings.key)
    yield from (threshold.column for threshold in settings.thresholds if threshold.column)
    yield from (name for names in settings.apply.values() for name in names)
    yield from (name for reference in settings.references for name in reference.columns)


def _laid_over(layers: Iterable[Settings]) -> Settings:
    values: dict[str, Any] = {}
    for layer in layers:
        for name in layer.model_fields_set:
            value, before = getattr(layer, name), values.get(name)
            if before and name in ADDED_UP:
                value = tuple(dict.fromkeys((*before, *value)))
            elif before and isinstance(value, dict):
                value = before | value
            elif before and isinstance(value, BaseModel):
                value = before.model_copy(update=value.model_dump(exclude_unset=True))
            values[name] = value
    return Settings().model_copy(update=values)


def _from_variables(variables: Mapping[str, str | None]) -> dict[str, Any]:
    names = (name for name in Settings.model_fields if name not in STRUCTURED)
    found: dict[str, Any] = {name: value for name in names if (value := variables.get(variable_for(name)))}
    urls = {
        name.removeprefix(ALERT_PREFIX).lower(): url
        for name, url in variables.items()
        if name.startswith(ALERT_PREFIX) and url
    }
    return found | ({"alert_urls": urls} if urls else {})


def _validated(origin: SettingsSource) -> Settings:
    try:
        return Settings.model_validate(origin.values)
    except ValidationError as error:
        # A misspelt key also leaves the right one missing.
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    keys = problem["loc"]
    name, place = ".".join(key for key in keys if isinstance(key, str)), origin.where(keys)
    if problem["type"] == "extra_forbidden":
        hint = did_you_mean(str(keys[-1]), _keys_beside(keys))
        raise InputError(f"There is no setting {name} (found in {place.rstrip(',')}).{hint}")
    cause = problem["msg"].removeprefix("Value error, ").replace("tuple", "list")
    raise InputError(f"The setting {name} in {place} is not valid. {cause}.")


def _keys_beside(keys: Sequence[str | int]) -> list[str]:
    def sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            yield annotation
        for inner in get_args(annotation):
            yield from sections_in(inner)

    section: type[BaseModel] = Settings
    for key in keys[:-1]:
        if field := section.model_fields.get(str(key)):
            section = next(sections_in(field.annotation), section)
    return [*section.model_fields, *(["tables"] if section is Settings else [])]
