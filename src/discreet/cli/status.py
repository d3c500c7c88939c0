"""Progress goes to standard error: a spinner on a terminal, and plain lines on long work elsewhere."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from discreet.model.errors import Interface
from discreet.model.progress import INTERFACE, LOGGER

_QUIET_SECONDS = 2


class _StatusHandler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.started = time.monotonic()
        self.spinner: Any = None

    def emit(self, record: logging.LogRecord) -> None:
        lasting, message = record.levelno > logging.INFO, record.getMessage()
        if not lasting and sys.stderr.isatty():
            self._spin(message)
        elif lasting or time.monotonic() - self.started > _QUIET_SECONDS:
            print(message, file=sys.stderr)

    def _spin(self, activity: str) -> None:
        from rich.console import Console
        from rich.text import Text

        if self.spinner is None:
            self.spinner = Console(stderr=True).status("")
            self.spinner.start()
        self.spinner.update(Text(activity))


@contextmanager
def showing_progress(interface: Interface) -> Iterator[None]:
    handler, level = _StatusHandler(), LOGGER.level
    token = INTERFACE.set(interface)
    LOGGER.addHandler(handler)
    LOGGER.setLevel(logging.INFO)
    try:
        yield
    finally:
        INTERFACE.reset(token)
        LOGGER.removeHandler(handler)
        LOGGER.setLevel(level)
        if handler.spinner:
            handler.spinner.stop()
