"""Compiled loops. Importing numba takes time, so import a module of kernels only where it is about to run."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from functools import cache, partial
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable
from threadpoolctl import ThreadpoolController

from discreet.model.progress import notify, tick

Function = TypeVar("Function", bound=Callable[..., Any])
Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


def kernel(function: Function) -> Function:
    """Compile once, cache on disk, and release the interpreter lock so that `in_threads` uses every core."""
    compiled = partial(numba.njit, function, nogil=True, error_model="numpy")
    try:
        return cast(Function, compiled(cache=True))
    except RuntimeError:
        _say_uncached()
        return cast(Function, compiled())


def step(function: Function) -> Function:
    """For what only kernels call: it gets no wrapper for Python, which is slow to compile for many arrays."""
    return cast(Function, register_jitable(function))


def thread_count() -> int:
    """Every core, unless `NUMBA_NUM_THREADS` says otherwise."""
    return int(numba.config.NUMBA_NUM_THREADS)


def in_threads(work: Callable[[Job], Outcome], jobs: Iterable[Job], most: int | None = None) -> list[Outcome]:
    """Outcomes in the order of the jobs. Plain threads compile far sooner than numba's `parallel`.

    `most` limits how many run at once, where each takes much memory.
    """
    context = copy_context()

    def cancellable(job: Job) -> Outcome:
        tick()
        return work(job)

    with serial_algebra(), ThreadPoolExecutor(min(thread_count(), most or thread_count())) as pool:
        return list(pool.map(lambda job: context.copy().run(cancellable, job), jobs))


def serial_algebra() -> AbstractContextManager[object]:
    """After each product of matrices, NumPy's own threads would spin for a while on the cores that ours need."""
    return cast(AbstractContextManager[object], _thread_pools().limit(limits=1, user_api="blas"))


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


@cache
def _say_uncached() -> None:
    notify("No folder can keep compiled code, so each run compiles anew. Set NUMBA_CACHE_DIR to a writable one.")


@cache
def _say_compiling() -> None:
    notify("Compiling for this machine. This happens once, and takes some seconds.")


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, compiling: Any) -> None:
        is_cached = not _say_uncached.cache_info().currsize
        if is_cached and compiling.data["dispatcher"].py_func.__module__.startswith("discreet."):
            _say_compiling()

    def on_end(self, compiling: Any) -> None:
        """Nothing to say."""


event.register("numba:compile", _CompileNotice())
