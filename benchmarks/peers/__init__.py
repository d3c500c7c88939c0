"""Each peer, in an environment of its own and with its default settings. Tables cross as CSV, which is not timed."""

import os
from pathlib import Path
from typing import NamedTuple

from harness import process


class Peer(NamedTuple):
    name: str
    program: Path
    driver: Path

    @classmethod
    def of(cls, name, driver):
        program = "Rscript" if driver.endswith(".R") else "python"
        home = Path(os.environ.get("DISCREET_PEERS", "peers"), name.lower()).absolute()
        return cls(name, home / "bin" / program, Path(__file__).with_name(driver))

    @property
    def is_installed(self):
        return self.program.exists()

    def seconds(self, folder, *arguments, limit=None, **tables):
        """The time of the peer's work alone. What it makes is left in `folder`, as output.csv."""
        for name, rows in tables.items():
            rows.write_csv(folder / f"{name}.csv")
        return float(process(self.program, self.driver, folder, *arguments, limit=limit).out.split()[-1])


SDCMICRO_MEASURE = Peer.of("sdcMicro", "sdcmicro_measure.R")
SDCMICRO_SUPPRESS = Peer.of("sdcMicro", "sdcmicro_suppress.R")
SYNTHPOP = Peer.of("synthpop-py", "synthpop_driver.py")
ANONYMETER = Peer.of("Anonymeter", "anonymeter_driver.py")
SDMETRICS = Peer.of("SDMetrics", "sdmetrics_driver.py")
