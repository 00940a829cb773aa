"""Every setting. `.env.example` explains the plain ones, and docs/house-rules.md the others."""

from datetime import date
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from platformdirs import user_cache_path
from pydantic import Field, SecretStr

from sodagen.settings.house import Cutoffs, Layer, Reference, Rules, Template, Threshold, Total
from sodagen.settings.values import AnyCase, Country, Dates, Families, Names, Section, Severity

SECRETS = (
    *("source", "password", "token", "private_key"),
    *("model_key", "catalog_token", "store_password", "alert_urls", "with_source", "with_password"),
)
ALERT_PREFIX = "SODAGEN_ALERT_"  # and a route's name, for its URL
DEFAULT_ROUTE = "url"
DERIVED = ("optional_columns", "source_folder")  # from the others, and not for users to set
# Those that no variable of the environment can hold.
STRUCTURED = (
    *("rules", "thresholds", "severities", "cutoffs", "templates", "apply", "totals", "references"),
    *(*DERIVED, "alerts", "alert_urls", "tolerances", "column_types"),
)


class Settings(Section):
    project: Path = Path()
    source: SecretStr | None = None
    source_folder: Path = Path()  # where a relative path in the source's URL starts
    password: SecretStr | None = None
    token: SecretStr | None = None
    private_key: SecretStr | None = None
    kafka_config: Path | None = None
    log_queries: Path | None = None
    data_source: str | None = None
    jobs: int | None = Field(None, ge=1, le=64)
    query_seconds: float = Field(300, gt=0)

    dataset: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    header_row: int | None = Field(None, ge=1, le=1000)
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None
    text_columns: Names = ()
    column_types: dict[str, str] = Field(default_factory=dict)

    date_column: str | None = None
    kind: Annotated[Literal["events", "snapshots", "state", "versions"], AnyCase] | None = None
    grain: (
        Annotated[Literal["1min", "5min", "15min", "60min", "hour", "day", "week", "month"], AnyCase] | None
    ) = None
    version_key: Names = ()
    version_columns: Names = ()
    updated_column: str | None = None
    retention: int | None = Field(None, ge=0)
    freshness: bool = False
    as_of: date | None = None
    where: str | None = None
    period_filter: str | None = None
    windows: Annotated[Literal["months", "days"], AnyCase] | None = None
    sample_rate: float | None = Field(None, gt=0, le=1)
    sample_rows: int = Field(300_000, ge=100)
    max_scan_rows: int | None = Field(None, ge=100)
    max_gigabytes_billed: float = Field(200, gt=0)
    include_columns: Names = ()
    exclude_columns: Names = ()
    personal_columns: Names = ()
    public_columns: Names = ()
    key: Names = ()
    segment_by: Names = ()
    measures: Names = ()

    sensitivity: Annotated[Literal["low", "normal", "high"], AnyCase] = "normal"
    exclude_dates: Dates = ()
    quiet_dates: Dates = ()
    country: Country | None = None
    delay: int = Field(1, ge=0)
    timezone: ZoneInfo = ZoneInfo("UTC")
    language: Annotated[Literal["en", "ru"], AnyCase] = "en"

    layer: Annotated[Layer, AnyCase] | None = None
    include_families: Families = ()
    exclude_families: Families = ()
    rules: Rules = ()
    thresholds: tuple[Threshold, ...] = ()
    severities: dict[str, Severity] = Field(default_factory=dict)
    cutoffs: Cutoffs = Cutoffs()
    templates: dict[str, Template] = Field(default_factory=dict)
    apply: dict[str, Names] = Field(default_factory=dict)
    totals: tuple[Total, ...] = ()
    no_totals: bool = False
    references: tuple[Reference, ...] = ()
    optional_columns: frozenset[str] = frozenset()  # named for several tables, so that one may lack them

    no_llm: bool = False
    require_llm: bool = False
    model: str = "llama3.1:8b"
    ollama_host: str | None = None
    model_url: str | None = None
    model_key: SecretStr | None = None
    model_seconds: float = Field(120, gt=0)
    model_parallel: int = Field(1, ge=1, le=32)
    allow_cloud_model: bool = False
    prompts: Path | None = None

    no_catalog: bool = False
    catalog_url: str | None = None
    catalog_token: SecretStr | None = None
    catalog_table: str | None = None
    dbt_manifest: Path | None = None
    dbt_project: Path | None = None
    dbt_target: str | None = None
    readers: Path | None = None
    publish: bool = False

    store: SecretStr | None = None
    store_password: SecretStr | None = None
    no_store: bool = False
    alerts: dict[str, Annotated[Literal["warn", "fail", "off"], AnyCase]] = Field(default_factory=dict)
    alert_urls: dict[str, SecretStr] = Field(default_factory=dict)
    checks_files: Names = ()
    scan_seconds: float = Field(3600, gt=0)
    tolerances: dict[str, Annotated[float, Field(ge=0)]] = Field(default_factory=dict)
    with_source: SecretStr | None = None
    with_password: SecretStr | None = None
    no_psi: bool = False
    no_percentiles: bool = False

    cache_dir: Path = Field(default_factory=lambda: user_cache_path("sodagen"))
    soda3_python: Path | None = None
    soda4_python: Path | None = None

    def wants(self, family: str) -> bool:
        return family in (self.include_families or (family,)) and family not in self.exclude_families


def variable_for(setting: str) -> str:
    special = {"ollama_host": "OLLAMA_HOST", "alert_urls": f"{ALERT_PREFIX}NAME"}
    return special.get(setting, f"SODAGEN_{setting.upper()}")
