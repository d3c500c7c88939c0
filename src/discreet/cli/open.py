"""Take the five steps in a browser. The page is served to this computer alone, and keeps its state in the spec.
It runs until you press Ctrl-C.

examples:
  discreet open
  discreet open policies.csv
  discreet open clients.csv policies.csv claims.csv
  discreet open release.toml --no-browser
"""

import logging
from typing import Any

from discreet.cli.parsing import Parser
from discreet.model.progress import LOGGER
from discreet.report.result import Result


def configure(parser: Parser) -> None:
    parser.add_argument("source", nargs="*", metavar="DATA | SPEC", help="what to open (default: choose on the page)")
    parser.add_argument("--port", type=int, metavar="N", help="the port to listen on (default: any that is free)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def execute(options: dict[str, Any]) -> Result:
    from discreet.workbench.server import open_workbench

    LOGGER.setLevel(logging.ERROR)  # the page shows the progress
    return open_workbench(**options)
