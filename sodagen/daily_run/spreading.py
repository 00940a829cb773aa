"""Many files, or many periods, in several processes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from sodagen.common.processes import in_processes
from sodagen.common.progress import working
from sodagen.common.signals import exiting_cleanly
from sodagen.daily_run.runner import Request, Runner
from sodagen.recording.keeping import Checked
from sodagen.running.checking import Checker
from sodagen.sources.opening import processes_for

FILES_A_JOB, DAYS_A_FILE = 6, 3  # fewer do not pay for starting a process, and Soda in it


def spread(runner: Runner, paths: Sequence[Path]) -> list[Checked]:
    """By file or, for a few files, by period. Nothing is checked if one process is as quick."""
    request, checker = replace(runner.request, now=runner.now), runner.checker
    # The parts of a wide table stay together.
    stems = list(dict.fromkeys(map(_stem, paths)))
    worthwhile = len(stems) * max(1, len(request.days) // DAYS_A_FILE) // FILES_A_JOB
    count = processes_for(checker.settings, max(len(stems), len(request.days)), worthwhile)
    if count < 2 or not request.may_spread:
        return []
    jobs = [
        ([path for path in paths if _stem(path) in stems[n::count]], request)
        if len(stems) >= count
        else (paths, replace(request, share=(n, count)))
        for n in range(count)
    ]
    with working(f"Checking in {count} processes"):
        done = list(chain(*in_processes(partial(_checked_apart, checker.options, runner.alone), jobs, count)))
    found = {(path, one.report.file, one.report.period): one for path, one in done}
    # Only the share with the newest period has looked at the past.
    doubtful = {one.report.file: one.report.doubtful for one in found.values() if one.report.doubtful}
    targets = {one.report.file: one.target for one in found.values() if one.target}
    return [
        replace(
            one,
            report=replace(one.report, doubtful=doubtful.get(file, frozenset())),
            target=one.target and targets[file],
        )
        for (_, file, _), one in sorted(found.items(), key=lambda pair: paths.index(pair[0][0]))
    ]


def _stem(path: Path) -> Path:
    return path.with_name(path.name.partition(".")[0] or path.name)


def _checked_apart(
    options: Mapping[str, Any], alone: bool, paths: Sequence[Path], request: Request
) -> list[tuple[Path, Checked]]:
    with exiting_cleanly(), Checker(options) as checker:
        runner = Runner(request, checker, alone)
        return [(path, checked) for path in paths for checked in runner.reports(path)]
