"""The demo: the case study on a simulated portfolio, with a register of its own."""

import tomllib

from discreet.api.run import run
from discreet.model.access import make_folder
from discreet.model.files import PathLike
from discreet.release.demo.case_study import SPEC_TEXT, write_case_study
from discreet.release.destination import choose_folder
from discreet.release.execute import Run


def demo(*, output: PathLike | None = None) -> Run:
    """Run the case study. Its spec, data and register stay in the folder `case-study`, to edit and run again.

    Args:
        output: The folder to write. By default it is `discreet-demo-DATE`.
    """
    given = tomllib.loads(SPEC_TEXT)
    folder = choose_folder(output, "discreet-demo", given["data"]["population"], given["recipients"])
    make_folder(folder)
    return run(write_case_study(folder / "case-study"), output=folder)
