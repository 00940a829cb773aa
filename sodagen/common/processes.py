"""Work in several processes, as most of a small table's time is Python's, which threads would not share."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

from sodagen.common.memory import spare_collections
from sodagen.common.progress import captured, remark
from sodagen.common.signals import exiting_cleanly
from sodagen.errors import ServiceError

Result = TypeVar("Result")
_work: Callable[..., Any]
_turn: AbstractContextManager[Any] = nullcontext()


def in_turn() -> AbstractContextManager[Any]:
    """For what only one of the processes may do at a time."""
    return _turn


def in_processes(
    work: Callable[..., Result], jobs: Sequence[tuple[Any, ...]], count: int
) -> Iterator[Result]:
    """The results in order, each after its remarks. `work` is sent to each process once."""
    if count < 2:
        yield from (work(*job) for job in jobs)
        return
    context, others = multiprocessing.get_context("spawn"), set(multiprocessing.active_children())
    with (
        _sharing_cores(count),
        exiting_cleanly(),
        ProcessPoolExecutor(count, context, _start, (work, context.Lock())) as pool,
    ):
        try:
            # Not `map`: before Python 3.12, the jobs that it cancels make a terminated pool print a
            # traceback.
            for future in [pool.submit(_run, job) for job in jobs]:
                remarks, result = future.result()
                remark(remarks, end="")
                yield result
        except BaseException as error:
            # On this signal each cancels its query, as one process alone would.
            for process in set(multiprocessing.active_children()) - others:
                process.terminate()
            if isinstance(error, BrokenProcessPool):
                raise ServiceError("A process was killed, perhaps for its memory. Lower --jobs.") from None
            raise


@contextmanager
def _sharing_cores(count: int) -> Iterator[None]:
    """Otherwise each process would start a thread for every core."""
    was_set = "POLARS_MAX_THREADS" in os.environ
    os.environ.setdefault("POLARS_MAX_THREADS", str(max(1, (os.cpu_count() or 1) // count)))
    try:
        yield
    finally:
        if not was_set:
            del os.environ["POLARS_MAX_THREADS"]


def _start(work: Callable[..., Any], turn: AbstractContextManager[Any]) -> None:
    global _work, _turn
    _work, _turn = work, turn
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the first process answers Ctrl-C for all
    spare_collections()


def _run(job: tuple[Any, ...]) -> tuple[str, Any]:
    try:
        with captured() as remarks:
            result = _work(*job)
    except SystemExit as ending:  # the pool would take it for this job's error, and go on to the next
        os._exit(ending.code if isinstance(ending.code, int) else 1)
    return remarks.getvalue(), result
