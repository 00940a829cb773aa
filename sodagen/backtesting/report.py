"""What a backtest found."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from sodagen.backtesting.injecting import Try
from sodagen.backtesting.lasting import Lasted
from sodagen.common.text import counted


@dataclass(frozen=True, repr=False)
class Backtest:
    table: str
    checks: str  # where they came from
    alarms: Mapping[date, Mapping[str, str]]  # for each replayed period
    tries: Sequence[Try]
    columns: tuple[str, ...]
    sample_rate: float
    lasting: Sequence[Lasted] = ()

    @property
    def false_alarms(self) -> int:
        """Replayed periods that alarmed. A real incident counts too, unless its date is excluded."""
        return sum(map(bool, self.alarms.values()))

    @property
    def caught(self) -> int:
        return sum(one.caught for one in self.tries)

    @property
    def by_kind(self) -> dict[str, tuple[int, int]]:
        tried, caught = Counter(t.kind for t in self.tries), Counter(t.kind for t in self.tries if t.caught)
        return {kind: (caught[kind], count) for kind, count in tried.items()}

    @property
    def unguarded(self) -> list[str]:
        guarded, tried = {t.column for t in self.tries if t.caught}, {t.column for t in self.tries}
        return [column for column in self.columns if column in tried - guarded]

    @property
    def untried(self) -> list[str]:
        tried = {one.column for one in self.tries}
        return [column for column in self.columns if column not in tried]

    def to_dict(self) -> dict[str, Any]:
        return {
            "table": self.table,
            "checks": self.checks,
            "sample_rate": self.sample_rate,
            "periods": len(self.alarms),
            "false_alarms": self.false_alarms,
            "alarms": {str(period): dict(alarms) for period, alarms in self.alarms.items() if alarms},
            "faults": len(self.tries),
            "caught": self.caught,
            "by_kind": {
                kind: {"caught": caught, "tried": tried} for kind, (caught, tried) in self.by_kind.items()
            },
            "lasting": {
                one.kind: {"periods_to_alarm": one.first, "later": len(one.later), "still": sum(one.later)}
                for one in self.lasting
            },
            "unguarded_columns": self.unguarded,
            "untried_columns": self.untried,
        }

    def __repr__(self) -> str:
        periods = list(self.alarms)
        lines = [f"{self.table}: {self.checks}, replayed on {periods[0]} to {periods[-1]}"]
        if self.sample_rate < 1:
            lines.append(f"The copy is a sample of {self.sample_rate:g} of the rows.")
        lines += ["", f"False alarms: {_share(self.false_alarms, len(periods))} periods"]
        lines += [
            f"  {period} {outcome}: {name}"
            for period, alarms in self.alarms.items()
            for name, outcome in alarms.items()
        ]
        lines += ["", f"Faults caught: {_share(self.caught, len(self.tries))}"]
        lines += [f"  {kind:24}{caught:3} of {tried}" for kind, (caught, tried) in self.by_kind.items()]
        lines += ["", "Faults that last:", *(f"  {one.kind:30}{_lasted(one)}" for one in self.lasting)]
        lines += ["", f"Columns that nothing guards: {', '.join(self.unguarded) or 'none'}"]
        if self.untried:
            lines.append(f"Columns that got no fault: {', '.join(self.untried)}")
        return "\n".join(lines)


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / max(1, whole):.0%})"


def _lasted(fault: Lasted) -> str:
    if fault.first is None:
        return "never alarms"
    when = f"after {counted(fault.first, 'period')}" if fault.first else "at once"
    later = f", and in {_share(sum(fault.later), len(fault.later))} later ones" if fault.later else ""
    return f"alarms {when}{later}"
