"""Long work runs on one thread, a job at a time, since a register is not made to be shared.

A page asks for a job by its lane and its key. Asking again gives the same job, and another key replaces it.
"""

import logging
import threading
import time
import traceback
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from discreet.model.errors import DiscreetError
from discreet.model.progress import INTERFACE, Cancelled, Progress, listening

Product = TypeVar("Product")
Priority = Literal["spare", "watched", "lasting"]
"""A spare job gives way to any other, and a watched one once no page has asked for it lately. A lasting one never."""

_UNWATCHED_SECONDS = 2.5


@dataclass(repr=False, eq=False)
class Job(Generic[Product]):
    lane: str
    key: Hashable
    priority: Priority
    state: Literal["waiting", "running", "done", "failed", "cancelled", "dropped"] = "waiting"
    activities: list[str] = field(default_factory=list)
    """Those that have begun, in order."""
    notices: list[str] = field(default_factory=list)
    result: Product | None = None
    error: DiscreetError | None = None
    stopping: Literal["cancelled", "dropped"] | None = None
    """A job that the user cancelled stays so. One that was dropped starts again when it is next asked for."""
    asked: float = field(default_factory=time.monotonic)
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def is_pending(self) -> bool:
        return self.state in ("waiting", "running", "dropped")

    def outcome(self) -> Product:
        """Wait for it, and raise if it gave nothing."""
        while not self.ended.wait(1):
            self.asked = time.monotonic()
        if self.state != "done":
            raise self.error or DiscreetError("The work was stopped before it ended.", "Try again.")
        return self.result  # type: ignore[return-value]


class Worker:
    def __init__(self) -> None:
        self._thread, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self._lanes: dict[str, Job[Any]] = {}

    def ask(
        self, lane: str, key: Hashable, work: Callable[[], Product], priority: Priority = "watched"
    ) -> Job[Product]:
        with self._lock:
            job = self._lanes.get(lane)
            if job and job.priority == "lasting" and job.is_pending and job.key != key:
                raise DiscreetError("Another tab has just started this.", "Wait for it to end.")
            if job is None or job.key != key or job.state == "dropped":
                if job:
                    job.stopping = job.stopping or "dropped"
                job = self._lanes[lane] = Job(lane, key, priority)
                self._thread.submit(self._run, job, work)
            job.asked, job.priority = time.monotonic(), priority if job.priority == "spare" else job.priority
            return job

    def find(self, lane: str) -> Job[Any] | None:
        return self._lanes.get(lane)

    def cancel(self, lane: str) -> None:
        if job := self._lanes.get(lane):
            job.stopping = "cancelled"

    def forget(self, lane: str) -> None:
        """So that a job which has ended can be tried again."""
        with self._lock:
            if (job := self._lanes.get(lane)) and not job.is_pending:
                del self._lanes[lane]

    def close(self) -> None:
        """Stop the work, and wait until it has removed its drafts."""
        for lane in list(self._lanes):
            self.cancel(lane)
        self._thread.shutdown()

    def _run(self, job: Job[Any], work: Callable[[], Any]) -> None:
        def follow(progress: Progress) -> None:
            if job.stopping or self._should_give_way(job):
                raise Cancelled
            if progress.kind == "activity":
                job.activities.append(progress.text)
            elif progress.kind == "notice":
                job.notices.append(progress.text)

        INTERFACE.set("page")
        try:
            job.state = "running"
            follow(Progress("tick"))
            with listening(follow):
                job.result = work()
            job.state = "done"
        except Cancelled:
            job.state = job.stopping or "dropped"
        except BaseException as error:  # polars' panics are no Exception
            job.error, job.state = error if isinstance(error, DiscreetError) else unexpected(error), "failed"
        finally:
            job.ended.set()

    def _should_give_way(self, job: Job[Any]) -> bool:
        waiting = {each.priority for each in list(self._lanes.values()) if each.state == "waiting"}
        if job.priority == "lasting" or not waiting:
            return False
        is_unwatched = time.monotonic() - job.asked > _UNWATCHED_SECONDS
        return is_unwatched or (job.priority == "spare" and waiting != {"spare"})


def unexpected(error: BaseException) -> DiscreetError:
    """A library's own message may quote a cell, so only its kind is shown, and only its place is logged."""
    kind = type(error).__name__
    logging.getLogger(__name__).error("%s%s", "".join(traceback.format_tb(error.__traceback__)), kind)
    return DiscreetError(f"Something went wrong inside discreet ({kind}).", "The terminal shows where.")
