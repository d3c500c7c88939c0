"""Run every benchmark, beside each peer that is installed. docs/performance.md holds the results and the method."""

import argparse
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

WITH_PEERS = (
    "risk",
    "anonymity",
    "synthesis",
    "linked",
    "evaluation",
    "dp",
    "private_synthesis",
    "files",
    "everywhere",
)
ALONE = (
    "local_recoding",
    "release",
    "history",
    "cumulative",
    "tabulation",
    "workbench",
    *(["spark"] if find_spec("pyspark") else []),
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    for name in (*WITH_PEERS, *ALONE):
        print(f"\n## {name}", flush=True)
        flags = ["--no-peers"] if options.no_peers and name in WITH_PEERS else []
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *flags], check=True)


if __name__ == "__main__":
    main()
