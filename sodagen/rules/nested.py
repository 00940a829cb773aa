"""Is JSON still JSON, and has each field kept its type?"""

from collections.abc import Iterator

from sodagen.checks.check import FIELD_TYPE, Family, Never, Proposal, Title
from sodagen.checks.metrics import Matching
from sodagen.profiling.profile import Profile, Role
from sodagen.rules.common import about
from sodagen.sql.computed import Field, as_json
from sodagen.sql.terms import call, sql
from sodagen.table import Type

TITLES = {
    "string": "{0} is text",
    "number": "{0} is a JSON number",
    "boolean": "{0} is true or false",
    "array": "{0} comes from an array",
}


def valid_json(profile: Profile) -> Iterator[Proposal]:
    opened = {column.stored for column in profile.plan.columns if isinstance(column, Field)}
    for column in profile.having(Role.OPAQUE):
        if (stored := column.column.stored) in opened and stored.type is Type.TEXT:
            metric = Matching(sql("{0} IS NOT NULL AND {1} IS NULL", stored, as_json(stored)))
            yield about(column, "json", Family.VALIDITY, Title("{0} is valid JSON"), metric, Never())


def field_types(profile: Profile) -> Iterator[Proposal]:
    for column in profile.checked:
        if isinstance(field := column.column, Field):
            yield about(
                column,
                FIELD_TYPE,
                Family.VALIDITY,
                Title(TITLES[field.kind]),
                Matching(call("has_other_kind", field)),
                Never(),
            )
