"""The one way through: plan, profile, advise, propose, calibrate, name."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from sodagen import tuning
from sodagen.calibration.fitting import calibrate
from sodagen.calibration.naming import name_checks
from sodagen.calibration.suite import Suite
from sodagen.catalogs.entry import Entry
from sodagen.catalogs.lookup import look_up
from sodagen.checks.claims import Statement
from sodagen.checks.metrics import Invalid
from sodagen.common.progress import quiet
from sodagen.formats.state import State
from sodagen.llm.advice import advise, changes_made
from sodagen.llm.sentences.interpreting import interpret
from sodagen.llm.session import Session
from sodagen.profiling.planning.plan import Plan
from sodagen.profiling.planning.planner import avoiding, make_plan
from sodagen.profiling.problems import find_problems
from sodagen.profiling.profile import Profile
from sodagen.profiling.sampling import make_profile
from sodagen.profiling.segments import with_breakdown
from sodagen.rules import propose
from sodagen.rules.custom.applying import under_house_rules, with_severities
from sodagen.sources.base import Source
from sodagen.table import Table

MOST_REFITS = 2


def plan_table(source: Source, table: Table) -> Plan:
    return make_plan(source, table, look_up(table, source.settings), source.settings)


def profile_table(source: Source, table: Table, tagged: Collection[str] = ()) -> Profile:
    """`tagged` has the columns that a catalog has called personal before."""
    settings = source.settings
    entry = look_up(table, settings)
    columns = {
        name: replace(said, personal=said.personal or name in tagged) for name, said in entry.columns.items()
    }
    entry = replace(entry, columns=columns)
    return make_profile(source, make_plan(source, table, entry, settings), entry, settings)


def build_suite(source: Source, measured: Profile, kept: State | None = None) -> Suite:
    """What a checks file has `kept` of the model's answers is not asked again."""
    kept, session = kept or State(), Session(source.settings)
    suite, avoided = _fitted(source, measured, kept, session), set(source.settings.exclude_dates)
    for _ in range(MOST_REFITS):
        avoided |= suite.calibration.past.excluded | suite.calibration.excluded_periods.keys()
        if not _learned_from_broken_periods(measured, suite) or not (
            plan := avoiding(measured.plan, avoided)
        ):
            break
        entry = Entry({column.name: column.entry for column in measured.columns}, measured.keys)
        # What only the broken periods show to be personal is so all the same.
        settings = source.settings.model_copy(update={"personal_columns": tuple(sorted(suite.personal))})
        kept = kept.model_copy(update={"answers": suite.answers, "rules": suite.statements})
        with quiet():
            measured = make_profile(source, plan, entry, settings)
            suite = _fitted(source, measured, kept, session)
    return suite


def _learned_from_broken_periods(profile: Profile, suite: Suite) -> bool:
    """Whether a list has a value that only broken periods hold, or a long incident has shaped the profile."""
    incidents, sampled = suite.calibration.excluded_periods, profile.layout.period
    broken = sampled.is_in(list(incidents))
    by_column = Counter(name for period in sampled.filter(broken).unique() for name in incidents[period])
    lists = (
        (column, trial.check.metric.allowed)
        for trial in suite.calibration.trials.values()
        if isinstance(trial.check.metric, Invalid) and trial.check.metric.allowed and broken.any()
        for column in profile.named(trial.check.columns)
    )
    lasting = min(tuning.LASTING, max(2, profile.layout.periods // 3))
    return max(by_column.values(), default=0) >= lasting or any(
        not set(column.values.filter(~broken).unique()).issuperset(allowed) for column, allowed in lists
    )


def _fitted(source: Source, measured: Profile, kept: State, session: Session) -> Suite:
    settings, plan, statements = source.settings, measured.plan, dict[str, Statement]()
    advised, answers = advise(measured, session, kept.answers)
    profile = with_breakdown(advised, settings)

    def understood(sentence: str) -> tuple[Statement, bool]:
        known = kept.rules.get(sentence)
        statements[sentence], sure = (known, True) if known else interpret(sentence, measured, session)
        return statements[sentence], sure

    proposed = propose(profile)
    candidates = under_house_rules(proposed, source, profile, understood, kept.wrote)
    calibration = calibrate(source, profile, candidates, kept.wrote)
    names = [*(column.name for column in plan.scope.table.columns), *(check.id for check in candidates)]
    checks = with_severities(calibration.checks, names, settings)
    grain = str(plan.grain or "table")
    return Suite(
        plan=plan,
        checks=name_checks(checks, profile.columns, settings.language, grain),
        calibration=calibration,
        sample=profile,
        problems=tuple(find_problems(profile, checks, calibration.excluded_periods)),
        advice=changes_made(measured, profile),
        answers=answers,
        statements=statements,
        settings=settings,
        ruled_out=frozenset(check.id for check in proposed) - {check.id for check in candidates},
        tagged=frozenset(column.name for column in profile.columns if column.entry.personal),
        accepted=frozenset(day for days in kept.accepted.values() for day in days),
    )
