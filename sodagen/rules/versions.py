"""Do the versions of each key follow one another?"""

from collections.abc import Iterator

from sodagen.checks.check import Band, Family, Fixed, Proposal, Title
from sodagen.checks.versions import CurrentRows, Gaps, OfVersions, Overlaps, WrongFlag
from sodagen.profiling.profile import Profile


def rules(profile: Profile) -> Iterator[Proposal]:
    for rule, now in profile.plan.versioning.offenders.items() if profile.plan.versioning else ():
        key = tuple(column.name for column in rule.versions.key)
        topic, title = _described(rule)
        columns = (rule.flag.name, rule.versions.end.name) if isinstance(rule, WrongFlag) else key
        # These hold by what a version is, so today's offenders are never called good.
        expect = Fixed(Band(high=0) if now else None, Band(high=now))
        what = (
            f"Broken today by {now:,} of the {rule.unit}. It fails if there are more."
            if now
            else "No exception so far."
        )
        yield Proposal.of(topic, columns, Family.CONSISTENCY, Title(title), rule, expect, what=what)


def _described(rule: OfVersions) -> tuple[str, str]:
    match rule:
        case CurrentRows(may_end=True):
            return "current", "Each {all} has at most one current row"
        case CurrentRows():
            return "current", "Each {all} has exactly one current row"
        case Overlaps():
            return "overlaps", "Versions of the same {all} do not overlap"
        case Gaps():
            return "version_gaps", "Versions of the same {all} follow without a gap"
    return "flag", "{0} agrees with {1}"
