"""The one way through: plan, profile, advise, propose, calibrate, name."""

from sodagen.calibration import calibrate
from sodagen.catalog import look_up
from sodagen.checkfile.state import State
from sodagen.checks.claims import Statement
from sodagen.house import under_house_rules, with_severities
from sodagen.llm import advise, changes_made
from sodagen.llm.sentences import interpret
from sodagen.llm.session import Session
from sodagen.naming import name_checks
from sodagen.output.profile_table import ProfileTable
from sodagen.output.suite import Suite
from sodagen.planning import make_plan
from sodagen.planning.plan import Plan
from sodagen.profiling import make_profile
from sodagen.profiling.dirt import find_dirt
from sodagen.profiling.profile import Profile
from sodagen.rules import propose
from sodagen.sources.base import Source
from sodagen.table import Table


def plan_table(source: Source, table: Table) -> Plan:
    return make_plan(source, table, look_up(table, source.settings), source.settings)


def profile_table(source: Source, table: Table) -> Profile:
    settings = source.settings
    entry = look_up(table, settings)
    return make_profile(source, make_plan(source, table, entry, settings), entry, settings)


def build_suite(source: Source, measured: Profile, kept: State | None = None) -> Suite:
    """What a checks file has `kept` of the model's answers is not asked again."""
    settings, plan, kept = source.settings, measured.plan, kept or State()
    session, statements = Session(settings), dict[str, Statement]()
    profile, answers = advise(measured, session, kept.answers)

    def understood(sentence: str) -> tuple[Statement, bool]:
        known = kept.rules.get(sentence)
        statements[sentence], sure = (known, True) if known else interpret(sentence, measured, session)
        return statements[sentence], sure

    candidates = under_house_rules(propose(profile), source, profile, understood, kept.wrote)
    calibration = calibrate(source, profile, candidates, settings)
    names = [*(column.name for column in plan.scope.table.columns), *(check.id for check in candidates)]
    checks = with_severities(calibration.checks, names, settings)
    grain = plan.calendar.grain if plan.calendar else "table"
    return Suite(
        plan=plan,
        checks=name_checks(checks, profile.columns, settings.language, grain),
        calibration=calibration,
        profile=ProfileTable.of(profile),
        dirt=tuple(find_dirt(profile, checks, calibration.incidents)),
        advice=changes_made(measured, profile),
        answers=answers,
        statements=statements,
        settings=settings,
    )
