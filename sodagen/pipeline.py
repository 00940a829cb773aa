"""The one way through: plan, profile, propose, calibrate, name."""

from sodagen.calibration import calibrate
from sodagen.catalog import look_up
from sodagen.naming import name_checks
from sodagen.output.suite import Suite
from sodagen.planning import make_plan
from sodagen.planning.plan import Plan
from sodagen.profiling import make_profile
from sodagen.profiling.dirt import find_dirt
from sodagen.profiling.profile import Profile
from sodagen.rules import propose
from sodagen.settings import Settings
from sodagen.sources.base import Source
from sodagen.table import Table


def plan_table(source: Source, table: Table, settings: Settings) -> Plan:
    return make_plan(source, table, look_up(table, settings), settings)


def profile_table(source: Source, table: Table, settings: Settings) -> Profile:
    entry = look_up(table, settings)
    return make_profile(source, make_plan(source, table, entry, settings), entry, settings)


def build_suite(source: Source, profile: Profile, settings: Settings) -> Suite:
    if not settings.no_llm:
        from sodagen.llm import advise  # slow to load

        profile = advise(profile, settings)
    plan = profile.plan
    calibration = calibrate(source, profile, propose(profile), settings)
    grain = plan.calendar.grain if plan.calendar else "table"
    checks = name_checks(calibration.checks, profile.columns, settings.language, grain)
    relabelled = tuple(column.name for column in profile.columns if "label" in column.meaning.from_model)
    return Suite(
        plan,
        checks,
        calibration,
        tuple(find_dirt(profile, checks, calibration.incidents)),
        relabelled,
        settings,
    )
