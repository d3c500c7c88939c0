"""Who may talk to the workbench: a browser on this computer that has the token, from the workbench's own pages.

The token is the first part of every path. A cookie would also be sent to every other port of this computer.
"""

import secrets
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment
from wsgiref.util import shift_path_info

LOOPBACK = "127.0.0.1"

_HEADERS = {
    # Charts and bars set their sizes in style attributes. No script can be inline.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "style-src-attr 'unsafe-inline'; img-src 'self'; connect-src 'self'; frame-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_REFUSAL = b"Refused. Use the whole address that discreet open printed. It changes each time the workbench starts.\n"


class Guard:
    def __init__(self, port: int) -> None:
        self._port, self._token = "" if port == 80 else f":{port}", secrets.token_urlsafe(24)
        self._single_use = [secrets.token_urlsafe(24)]
        self.origin = f"http://{LOOPBACK}{self._port}"
        self.address = f"{self.origin}/{self._token}/"
        self.single_use_address = f"{self.origin}/{self._single_use[0]}/"
        """For starting the browser, whose command line other users of this computer can read."""

    def around(self, app: WSGIApplication) -> WSGIApplication:
        def guarded(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
            def start(status: str, headers: list[tuple[str, str]], error: Any = None) -> Any:
                own = {name.lower() for name, _ in headers}
                return start_response(status, headers + [h for h in _HEADERS.items() if h[0].lower() not in own], error)

            token = (shift_path_info(environ) or "").encode()
            if self._is_from_here(environ):
                if secrets.compare_digest(token, self._token.encode()):
                    return app(environ, start)
                if any(secrets.compare_digest(token, each.encode()) for each in self._single_use):
                    self._single_use.clear()
                    start("303 See Other", [("Location", self.address)])
                    return []
            start("403 Forbidden", [("Content-Type", "text/plain; charset=utf-8")])
            return [_REFUSAL]

        return guarded

    def _is_from_here(self, environ: WSGIEnvironment) -> bool:
        """Another Host is a name that was pointed at this computer. Another Origin is some other site's page."""
        host, origin = environ.get("HTTP_HOST"), environ.get("HTTP_ORIGIN")
        if host not in (f"{LOOPBACK}{self._port}", f"localhost{self._port}"):
            return False
        return origin == f"http://{host}" or (origin is None and environ["REQUEST_METHOD"] in ("GET", "HEAD"))
