"""Tests the source, the model and the catalog, and says what to fix."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from sodagen.catalogs import dbt, openmetadata
from sodagen.common.progress import working
from sodagen.common.text import counted
from sodagen.errors import ModelError, SodagenError
from sodagen.llm import backends
from sodagen.recording.store.database import store_to_record_in
from sodagen.running.soda import Soda
from sodagen.settings.model import Settings
from sodagen.sources.opening import connect
from sodagen.table import Table


@dataclass(frozen=True)
class Diagnosis:
    part: str
    state: Literal["ok", "off", "broken"]
    detail: str
    exit_code: int = 0


def examine(settings: Settings, install_soda: bool = False) -> Iterator[Diagnosis]:
    parts: dict[str, Callable[[Settings], tuple[bool, str]]] = {
        "source": _source,
        "model": _model,
        "catalog": _catalog,
    }
    parts |= {"store": _store} if settings.store else {}
    parts |= {f"soda {version}": partial(_soda, version) for version in (3, 4) if install_soda}
    for part, test in parts.items():
        try:
            used, detail = test(settings)
            yield Diagnosis(part, "ok" if used else "off", detail)
        except SodagenError as error:
            yield Diagnosis(part, "broken", str(error), error.exit_code)
        except ModelError as error:
            # Having no model is no fault, unless one was asked for.
            wanted = settings.model_fields_set & {"require_llm", "model", "model_url", "ollama_host"}
            yield Diagnosis(
                part, "broken" if wanted else "off", f"Rules will answer, as {error}.", 3 if wanted else 0
            )


def _source(settings: Settings) -> tuple[bool, str]:
    if not settings.source:
        return False, "Files need no source. For a database, set SODAGEN_SOURCE in .env."
    with connect(settings) as source:
        return True, f"{source.dialect.name}, with {counted(len(source.tables()), 'table')}, views included."


def _store(settings: Settings) -> tuple[bool, str]:
    store = store_to_record_in(settings)
    return bool(store), f"{store.name} is ready." if store else "Switched off."


def _soda(version: int, settings: Settings) -> tuple[bool, str]:
    packages: tuple[str, ...] | None = ()
    if settings.source:
        with connect(settings) as source:
            packages = source.dialect.soda_packages.get(version)
    if packages is None:
        return False, "It cannot read this source."
    with working(f"Fetching Soda {version}"), Soda(version, settings, packages) as soda:
        return True, f"{soda.release()} is installed."


def _model(settings: Settings) -> tuple[bool, str]:
    if settings.no_llm:
        return False, "Switched off; rules will answer."
    schema = {
        "type": "object",
        "properties": {"ok": {"type": "boolean"}},
        "required": ["ok"],
        "additionalProperties": False,
    }
    backend = backends.connect(settings)
    backend.load()
    backend.ask([{"role": "user", "content": 'Answer {"ok": true}.'}], schema, settings.model_seconds)
    return True, f"{'The server at SODAGEN_MODEL_URL' if settings.model_url else settings.model} answers."


def _catalog(settings: Settings) -> tuple[bool, str]:
    found = []
    if settings.catalog_url and not settings.no_catalog:
        found.append(f"OpenMetadata {openmetadata.version(settings)}")
    if settings.dbt_manifest and not settings.no_catalog:
        dbt.read(Table("", ()), settings)
        found.append(f"the dbt manifest {settings.dbt_manifest}")
    if not found:
        return (
            False,
            "Names will come from column comments. Set SODAGEN_CATALOG_URL or SODAGEN_DBT_MANIFEST for more.",
        )
    return True, f"Can read {' and '.join(found)}."
