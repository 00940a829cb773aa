"""`run --follow`: each period as it ends. The store knows where to go on after a restart."""

import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NoReturn

from sodagen.common.signals import exiting_cleanly
from sodagen.daily_run.files import run_files
from sodagen.daily_run.runner import Request
from sodagen.errors import InputError
from sodagen.running.results import Run
from sodagen.settings.loading import load_settings

GRACE = timedelta(seconds=10)  # for the messages that are on their way when a window ends
PAUSE = 15  # seconds before another try, after an error or when nothing was due
LONGEST_PAUSE = 300  # so that an edit to a file's periods is noticed
LONGEST_WITHOUT_STORE = 3600


def follow(
    paths: Sequence[Path], table: Any, options: Mapping[str, Any], show: Callable[[Run], object]
) -> NoReturn:
    if load_settings(**options).no_store:
        raise InputError(
            "--follow needs the store, to know which periods were checked. Leave out --no-store."
        )
    with exiting_cleanly():
        without_store = 0
        while True:
            request = Request(now=datetime.now(UTC) - GRACE, table=table, catches_up=True)
            run = run_files(paths, request, options, lambda run: run.reports and show(run))
            # Nothing then remembers which alerts have been sent, so each try sends them again.
            without_store = min(2 * without_store or PAUSE, LONGEST_WITHOUT_STORE) if run.store_error else 0
            time.sleep(without_store or _pause_after(run))


def _pause_after(run: Run) -> float:
    newest = {report.file: report.context.about.get("due_at") for report in run.reports}
    if not newest or None in newest.values():
        return PAUSE
    due = datetime.fromisoformat(min(map(str, newest.values()))).replace(tzinfo=UTC) + GRACE
    return max(0, min(LONGEST_PAUSE, (due - datetime.now(UTC)).total_seconds()))
