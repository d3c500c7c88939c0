"""Long work reports its progress to the logger `discreet`, and to a listener that can cancel it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, NamedTuple

from discreet.model.errors import Interface, Remedy
from discreet.model.wording import printable

LOGGER = logging.getLogger("discreet")
INTERFACE: ContextVar[Interface] = ContextVar("interface", default="python")
"""In whose terms a notice names an option."""


class Progress(NamedTuple):
    kind: Literal["activity", "notice", "tick"]
    """An activity is starting; a notice should stay on the screen; a tick has no text, and is a chance to cancel."""
    text: str = ""


class Cancelled(BaseException):
    """Raised by a listener to stop the work. It unwinds like Ctrl-C: no draft stays, and a charge once made stands."""


Listener = Callable[[Progress], None]

_LISTENER: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Call `listener` with the `Progress` of the work in this block. It may raise `Cancelled`, from any thread."""
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)


def announce(activity: str) -> None:
    """Say what is starting. It may name columns and counts, never a cell."""
    LOGGER.info("%s", printable(activity))
    _report(Progress("activity", activity))


def notify(message: str | Remedy) -> None:
    """Say something that should stay on the screen, such as an assumption made in reading a file."""
    message = message if isinstance(message, str) else message.worded(INTERFACE.get())
    LOGGER.warning("%s", printable(message))
    _report(Progress("notice", message))


def tick() -> None:
    """Let the listener cancel, between two steps of a long loop."""
    _report(Progress("tick"))


def _report(progress: Progress) -> None:
    if listener := _LISTENER.get():
        listener(progress)
