"""Runs files over periods, shows the results, and only then has them kept."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from sodagen.common.signals import exiting_cleanly
from sodagen.daily_run.runner import Request, Runner
from sodagen.daily_run.spreading import spread
from sodagen.errors import InputError
from sodagen.formats.loading import read_file
from sodagen.recording.keeping import Checked, Keeper
from sodagen.running.checking import Checker
from sodagen.running.order import files_in, upstream_first
from sodagen.running.results import Run
from sodagen.settings.loading import given_options


def run_files(
    paths: Sequence[Path],
    request: Request,
    options: Mapping[str, Any],
    show: Callable[[Run], object] = lambda run: None,
) -> Run:
    """`show` gets the results before anything is stored, sent or published."""
    paths = upstream_first(files_in(paths))
    if request.table is not None and len({read_file(path).table for path in paths}) > 1:
        raise InputError("--table stands for one table, but these files check several. Run them one by one.")
    with exiting_cleanly(), Checker(given_options(options)) as checker:
        runner, keeper = Runner(request, checker, alone=len(paths) == 1), Keeper(checker, request.only_new)
        found: list[Checked] = []
        try:
            for checked in spread(runner, paths):
                found.append(checked)
        except BaseException:
            keeper.save(found)
            raise
        try:
            show(Run(tuple(checked.report for checked in found)))
        finally:  # a closed pipe or a full disk must cost no alert
            run = keeper.keep(found)
        return run
