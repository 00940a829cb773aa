"""Many files, or many periods, in several processes."""

import atexit
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from sodagen.common.processes import in_processes
from sodagen.common.progress import steps
from sodagen.common.signals import exiting_cleanly
from sodagen.daily_run.runner import Request, Runner
from sodagen.recording.keeping import Checked
from sodagen.running.checking import Checker
from sodagen.sources.opening import processes_for

FILES_A_JOB, DAYS_A_FILE = 6, 3  # fewer do not pay for starting a process, and Soda in it


def spread(runner: Runner, paths: Sequence[Path]) -> Iterator[Checked]:
    """By file or, for a few files, by period. In this process, if that is as quick."""
    request, checker = replace(runner.request, now=runner.now), runner.checker
    tables: dict[str, list[Path]] = {}  # the parts of a wide one stay together
    for path in paths:
        tables.setdefault(re.sub(r"\.\d+(?=\.\w+$)", "", str(path)), []).append(path)
    periods = len({f"{day:%Y-%m-%d %H}" for day in request.days})  # a span of times has every minute
    worthwhile = len(tables) * max(1, periods // DAYS_A_FILE) // FILES_A_JOB
    count = processes_for(checker.settings, max(len(tables), periods), worthwhile)
    if count < 2 or not request.may_spread:
        yield from chain.from_iterable(map(runner.reports, paths))
        return
    shares = 1 if len(tables) >= count else count
    jobs = [(own, replace(request, share=(n, shares))) for own in tables.values() for n in range(shares)]
    done = in_processes(_Apart(checker.options, runner.alone), jobs, count)
    for _ in steps(list(tables), "Checking"):
        yield from _as_one_run(list(chain(*islice(done, shares))))
    next(done, None)  # lets the processes end


def _as_one_run(shares: Sequence[Checked]) -> Iterator[Checked]:
    found = {(one.report.file, one.report.period): one for one in shares}.values()
    # Only the share with the newest period has looked at the past.
    doubtful = {one.report.file: one.report.doubtful for one in found if one.report.doubtful}
    targets = {one.report.file: one.target for one in found if one.target}
    # An error comes last, or another share's results would solve its incident.
    for one in sorted(found, key=lambda one: not one.target):
        report = replace(one.report, doubtful=doubtful.get(one.report.file, frozenset()))
        yield replace(one, report=report, target=one.target and targets[report.file])


class _Apart:
    """A process keeps its Soda from one job to the next."""

    def __init__(self, options: Mapping[str, Any], alone: bool) -> None:
        self.options, self.alone = options, alone
        self.checker: Checker | None = None

    def __call__(self, paths: Sequence[Path], request: Request) -> list[Checked]:
        with exiting_cleanly(), ExitStack() as on_error:
            if not self.checker:
                self.checker = Checker(self.options).__enter__()
                atexit.register(self.checker.__exit__)
            on_error.push(self.checker)
            found = list(chain.from_iterable(map(Runner(request, self.checker, self.alone).reports, paths)))
            on_error.pop_all()
        return found
