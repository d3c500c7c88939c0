"""The entry point: pick the command, show its progress, print its result, and turn errors into exit statuses."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from discreet.cli.parsing import Parser
from discreet.model.errors import DiscreetError, InputError, did_you_mean
from discreet.model.version import VERSION
from discreet.model.wording import printable

# Each is a module beside this one, with `configure(parser)` and `execute(options)`. Only the one called is imported.
COMMANDS = {
    "open": "take the five steps in a browser",
    "demo": "run the case study on a simulated portfolio",
    "init": "draft a spec for your own file",
    "run": "take every recipient of a spec through the five steps",
    "policy": "write the built-in thresholds to a file, to make them your own",
    "sign": "approve or refuse a release",
    "verify": "check that a release is as it was written",
    "register": "show budgets and releases, grant budget, find or erase a person, copy or check the register",
    "withdraw": "take a release back, and draft the notice to its recipient",
    "purge": "delete packages that have expired",
    "risk": "measure the risk of re-identification",
    "kanon": "write a k-anonymous file",
    "tabulate": "write exact tables, with unsafe cells hidden",
    "dp": "release differentially private statistics",
    "synth": "write synthetic records",
    "evaluate": "judge a synthetic table on fidelity, utility and privacy",
}

OVERVIEW = """\
usage: discreet COMMAND [options]

Share a table of people safely: measure the risk, protect it, test what leaks, sign the record.

commands:
{commands}

examples:
  discreet open
  discreet demo
  discreet init policies.csv -o release.toml
  discreet run release.toml
  discreet risk --help

exit status: 0 done; 1 a check failed or was inconclusive; 2 bad input; 3 budget refused"""

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


def program() -> int:
    """`main` as a whole process."""
    for number in _STOP_SIGNALS:
        # Under nohup a hang-up is ignored, and stays so.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    # Libraries make many lasting objects as they load, and searching those for garbage is a tenth of a short command.
    gc.set_threshold(100_000)
    try:
        status = main()
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would complain of that again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    gc.freeze()
    return status


def _stop(*_: object) -> None:
    """Unwind like Ctrl-C, so that no draft stays behind. A closing terminal hangs up twice: only the first counts."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def main(arguments: Sequence[str] | None = None) -> int:
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if name in ("-h", "--help"):
        print(OVERVIEW.format(commands="\n".join(f"  {command:<10}{about}" for command, about in COMMANDS.items())))
        return 0
    if name == "--version":
        print(f"discreet {VERSION}")
        return 0
    try:
        return _execute(name, rest)
    except DiscreetError as error:
        print(f"discreet: {printable(error.worded('command'))}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print("discreet: stopped.", file=sys.stderr)
        return 130


def _execute(name: str, arguments: Sequence[str]) -> int:
    if name not in COMMANDS:
        raise InputError(f'There is no command "{name}".{did_you_mean(name, COMMANDS)} See discreet --help.')
    command = import_module(f"discreet.cli.{name}")
    parser = Parser(name, command.__doc__ or "")
    command.configure(parser)
    options = vars(parser.parse_args(arguments))
    as_json, report = options.pop("json", False), options.pop("report", None)

    from discreet.cli.status import showing_progress

    with showing_progress("spec" if name in ("demo", "run") else "command"):
        result = command.execute(options)
        if report:
            result.save_report(report)
    if as_json:
        print(result.to_json())
    else:
        from discreet.report.terminal import print_page

        print_page(result.page())
    return int(result.exit_status)
