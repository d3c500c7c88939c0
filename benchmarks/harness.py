"""What the benchmarks share: public data, the lecture's keys, timing and a table of results."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

DATA = Path(os.environ.get("DISCREET_DATA", Path(__file__).parents[2] / "shared" / "data"))
DISCREET = [sys.executable, "-m", "discreet"]
BANDS = {"Age": [25, 35, 45, 55, 65], "Density": [50, 100, 200], "Value": [5000, 15000, 30000], "Bonus": [-30, 10, 50]}
LECTURE_KEYS = ["Gender", *BANDS]
BAND_FLAGS = [f"--band={name}={','.join(map(str, edges))}" for name, edges in BANDS.items()]
LECTURE_FLAGS = ["--keys", ",".join(LECTURE_KEYS), *BAND_FLAGS]

# A child's peak memory starts from its parent's, so a small process stands between the benchmark and what it measures.
_METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:])
seconds, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
sys.stderr.write(f"\\0{seconds} {used.ru_utime + used.ru_stime} {used.ru_maxrss / 1024}")
sys.exit(status)
"""


class Process(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float
    out: str


def timed(work, repeats=3):
    """The median seconds of `work()` after one call to warm up, and what it returned."""
    outcome, seconds = work(), []
    for _ in range(repeats):
        started = time.perf_counter()
        outcome = work()
        seconds.append(time.perf_counter() - started)
    return sorted(seconds)[len(seconds) // 2], outcome


def process(*command, statuses=(0,), limit=None):
    """Times, peak memory and output of a whole process (Linux). Past `limit` seconds, raises `TimeoutExpired`."""
    metered, pipe = [sys.executable, "-c", _METER, *map(str, command)], subprocess.PIPE
    with subprocess.Popen(metered, stdout=pipe, stderr=pipe, text=True, process_group=0) as child:
        try:
            out, err = child.communicate(timeout=limit)
        except BaseException:
            os.killpg(child.pid, signal.SIGKILL)
            raise
    err, _, reading = err.rpartition("\0")
    if child.returncode not in statuses:
        raise RuntimeError(f"{command} exited with {child.returncode}:\n{err or reading}")
    return Process(*map(float, reading.split()), out)


def show(header, rows):
    """Print a Markdown table, a row at a time as the rows arrive."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
