"""Settings, from options, then the environment, then `.env`, then `sodagen.yml`."""

import os
from datetime import date
from io import StringIO
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

import yaml
from dotenv import dotenv_values
from platformdirs import user_cache_path
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationError

from sodagen.errors import InputError, did_you_mean

CONFIG_FILE = Path("sodagen.yml")
ENV_FILE = Path(".env")
SECRETS = ("source", "password", "token", "model_key", "catalog_token")


def _listed(value: object) -> object:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return [value] if isinstance(value, date) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Dates = Annotated[tuple[date, ...], BeforeValidator(_listed)]
AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    source: SecretStr | None = None
    password: SecretStr | None = None
    token: SecretStr | None = None
    log_queries: Path | None = None
    data_source: str | None = None
    query_seconds: float = Field(300, gt=0)

    dataset: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None

    date_column: str | None = None
    kind: Annotated[Literal["events", "snapshots", "state"], AnyCase] | None = None
    grain: Annotated[Literal["day", "week", "month"], AnyCase] | None = None
    as_of: date | None = None
    where: str | None = None
    period_filter: str | None = None
    windows: Annotated[Literal["months", "days"], AnyCase] | None = None
    sample_rate: float | None = Field(None, gt=0, le=1)
    sample_rows: int = Field(300_000, ge=100)
    max_scan_rows: int | None = Field(None, ge=100)
    exclude_columns: Names = ()
    personal_columns: Names = ()

    sensitivity: Annotated[Literal["low", "normal", "high"], AnyCase] = "normal"
    exclude_dates: Dates = ()
    quiet_dates: Dates = ()
    delay: int = Field(1, ge=0)
    timezone: ZoneInfo = ZoneInfo("UTC")
    language: Annotated[Literal["en", "ru"], AnyCase] = "en"

    no_llm: bool = False
    require_llm: bool = False
    model: str = "llama3.1:8b"
    ollama_host: str | None = None
    model_url: str | None = None
    model_key: SecretStr | None = None
    model_seconds: float = Field(120, gt=0)
    allow_cloud_model: bool = False
    prompts: Path | None = None

    no_catalog: bool = False
    catalog_url: str | None = None
    catalog_token: SecretStr | None = None
    catalog_table: str | None = None
    dbt_manifest: Path | None = None

    cache_dir: Path = Field(default_factory=lambda: user_cache_path("sodagen"))
    soda3_python: Path | None = None
    soda4_python: Path | None = None


def variable_for(setting: str) -> str:
    return "OLLAMA_HOST" if setting == "ollama_host" else f"SODAGEN_{setting.upper()}"


def load_settings(table: str | None = None, /, **options: Any) -> Settings:
    """The settings for one table. An option that is None counts as not given."""
    layers = {
        str(CONFIG_FILE): _from_config(table),
        str(ENV_FILE): _from_variables(dotenv_values(stream=StringIO(_read(ENV_FILE)), interpolate=False)),
        "the environment": _from_variables(dict(os.environ)),
        "the options": {name: value for name, value in options.items() if value is not None},
    }
    try:
        return Settings(**{name: value for layer in layers.values() for name, value in layer.items()})
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        place = next(place for place in reversed(layers) if name in layers[place])
        if problem["type"] == "extra_forbidden":
            hint = did_you_mean(name, Settings.model_fields)
            raise InputError(f"There is no setting {name} (found in {place}).{hint}") from None
        raise InputError(f"The setting {name} in {place} is not valid. {problem['msg']}.") from None


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig") if path.is_file() else ""
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {path}: {error}. It must be readable UTF-8 text.") from None


def _from_variables(variables: dict[str, str | None]) -> dict[str, Any]:
    return {name: value for name in Settings.model_fields if (value := variables.get(variable_for(name)))}


def _from_config(table: str | None) -> dict[str, Any]:
    try:
        # Every value is read as text, so that a column called `no` or `007` keeps its name.
        config = yaml.load(_read(CONFIG_FILE), yaml.BaseLoader) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{CONFIG_FILE} is not valid YAML: {error}") from None
    tables = (config.pop("tables", None) or {}) if isinstance(config, dict) else None
    if not isinstance(tables, dict) or not all(isinstance(own or {}, dict) for own in tables.values()):
        raise InputError(f"{CONFIG_FILE} must hold `setting: value` lines, per table under `tables: NAME:`.")
    by_name = {name.casefold(): own for name, own in tables.items()}
    name = (table or "").casefold()
    found = config | (by_name.get(name) or by_name.get(name.rpartition(".")[2]) or {})
    if secret := next((name for name in SECRETS if name in found), None):
        raise InputError(f"{CONFIG_FILE} goes into git: move {secret} to .env, as {variable_for(secret)}.")
    return {name: value for name, value in found.items() if value != ""}
