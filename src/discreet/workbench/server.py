"""`discreet open`: listen on the loopback address, say where, and only then load the rest."""

import logging
import os
import socket
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from discreet.model.errors import InputError, Option, Remedy
from discreet.model.files import PathLike, user_path
from discreet.report.blocks import Page
from discreet.report.result import Result
from discreet.workbench.guard import LOOPBACK, Guard

_LARGEST_UPLOAD = 4 * 2**30
_THREADS = 8
"""A browser opens six connections to one address."""


@dataclass(frozen=True, repr=False)
class WorkbenchSession(Result):
    spec: Path | None
    """The one that was open last."""

    def page(self) -> Page:
        return Page("The workbench has stopped", [], lead=f"Your work is in {self.spec}." if self.spec else "")


def open_workbench(
    source: PathLike | Sequence[PathLike] = (), *, port: int = 0, no_browser: bool = False
) -> WorkbenchSession:
    """Serve the workbench to this computer's browser, and print its address. It returns when it is interrupted.

    Args:
        source: A spec, a data file, or several linked files. By default the page offers those in the working folder.
        port: The port to listen on. By default it is any that is free.
        no_browser: Only print the address.
    """
    paths = [user_path(each) for each in ([source] if isinstance(source, str | os.PathLike) else source)]
    if absent := [path for path in paths if not path.exists()]:
        raise InputError(f"There is no file {absent[0]}.", where=str(absent[0]))
    with _listening(port) as listener:
        guard = Guard(listener.getsockname()[1])
        print(f"{guard.address}\nThe address is a key to your data: do not share it. Press Ctrl-C to stop.", flush=True)
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=[guard.single_use_address], daemon=True).start()
        return WorkbenchSession(_serve(listener, guard, paths))


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError):
        remedy = Remedy("Choose another with {}, or leave that out.", Option("port"))
        raise InputError(f"Port {port} is in use, or is not allowed.", remedy) from None


def _serve(listener: socket.socket, guard: Guard, paths: list[Path]) -> Path | None:
    from waitress.server import create_server

    from discreet.workbench.app import create_app
    from discreet.workbench.project import Project

    logging.getLogger("waitress").setLevel(logging.CRITICAL)  # its messages quote the address, and so the token
    project = Project(Path.cwd())
    try:
        project.open(paths)
        app = create_app(project, guard)
        server = create_server(app, sockets=[listener], threads=_THREADS, max_request_body_size=_LARGEST_UPLOAD)
        with suppress(KeyboardInterrupt):
            server.run()
    finally:
        project.worker.close()
    return project.spec
