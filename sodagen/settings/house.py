"""House rules: what a team decides for its tables, rather than leave to the data."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, model_validator

from sodagen.settings.values import AnyCase, Names, Section, Severity

LONGEST_RULE = 500
Layer: TypeAlias = Literal["raw", "cleaned", "dimension", "fact", "reporting"]
MetricName: TypeAlias = Literal[
    "rows",
    "missing_count",
    "missing_percent",
    "duplicate_count",
    "distinct_count",
    "avg",
    "sum",
    "min",
    "max",
]

# The settings that a layer stands for. Any that is set outright wins.
LAYERS: dict[str, dict[str, Any]] = {
    "raw": {
        "include_families": ["schema", "volume", "completeness", "uniqueness"],
        "severities": {"all": "warn", "loaded": "fail"},
        "sensitivity": "low",
    },
    "cleaned": {
        "severities": {"uniqueness": "fail", "validity": "fail", "distribution": "warn"},
        "cutoffs": {"required_up_to": 2},
    },
    "dimension": {
        "kind": "state",
        "exclude_families": ["distribution"],
        "severities": {"uniqueness": "fail"},
    },
    "fact": {"kind": "events", "severities": {"uniqueness": "fail", "consistency": "fail"}},
    "reporting": {"exclude_families": ["validity"], "sensitivity": "high"},
}


class Rule(Section):
    """A sentence in English or Russian, or a SQL condition that every row meets."""

    rule: str = Field(min_length=1, max_length=LONGEST_RULE)
    name: str | None = None
    severity: Severity | None = None


Rules: TypeAlias = Annotated[
    tuple[
        Annotated[
            Rule,
            BeforeValidator(
                lambda rule: {"rule": rule.strip()} if isinstance(rule, str) else rule,
                json_schema_input_type=Rule | str,
            ),
        ],
        ...,
    ],
    Field(max_length=200),
]


class Bounds(Section):
    """The values that are in order, both ends included. One end may be left out."""

    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("Give min, max or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max; swap them")
        return self


class Threshold(Section):
    """Fixed thresholds for one metric of a period. They take the place of the fitted ones."""

    metric: Annotated[MetricName, AnyCase]
    column: str | None = None
    warn: Bounds | None = None
    fail: Bounds | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not (self.warn or self.fail):
            raise ValueError("Give warn, fail or both")
        if (self.metric == "rows") == bool(self.column):
            raise ValueError("Give a column with every metric but rows")
        return self


class Cutoffs(Section):
    """Where the built-in rules draw their lines."""

    required_up_to: float = Field(0.5, ge=0, le=20, description="Percent missing, for a required column.")
    most_listed_values: int = Field(40, ge=2, le=300, description="In a list of valid values.")
    checks_per_column: float = Field(3.5, ge=0, description="Up to which the less telling checks are added.")


class Template(Section):
    """A query for one number, with {table}, {column}, {period}, {start} and {end}.

    By default it must be 0.
    """

    query: str
    name: str | None = None
    warn: Bounds | None = None
    fail: Bounds | None = None


class Total(Section):
    """The sum of a column, or else the number of rows, agrees with that in another table."""

    table: str
    column: str | None = None
    other_column: str | None = None
    other_date_column: str | None = None
    other_where: str | None = None
    by: Names = Field((), description="Columns for each value of which the two must agree.")
    other_by: Names = ()
    tolerance: float = Field(0, ge=0, description="In percent.")
    severity: Severity = "fail"
    fail_above: float | None = Field(None, gt=0, description="In percent, from which a warning is a failure.")


class Reference(Section):
    """The values of these columns stand in another table."""

    columns: Annotated[Names, Field(min_length=1)]
    table: str
    other_columns: Names = ()
    severity: Severity = Field("fail", description="A reference that only the data suggests has warn.")
