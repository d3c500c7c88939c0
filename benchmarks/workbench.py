"""The workbench: seconds from the command to its first page, and from a changed band to its risk.

python benchmarks/workbench.py [ROWS ...]

A band is changed as the page does it: by posting the column's form to the running server, and reading the answer.
"""

import html
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from urllib.parse import urlencode, urlsplit
from urllib.request import ProxyHandler, Request, build_opener

from harness import DISCREET, show
from tables import EDGES, make_table

SHAPES = {"narrow, few": (8, 8), "narrow, many": (8, 2000), "wide, few": (200, 8), "wide, many": (200, 2000)}
CHANGES = 9
COLUMN = "measure2"
DIRECT = build_opener(ProxyHandler({}))


def fetch(address, form=None):
    origin = {"Origin": f"http://{urlsplit(address).netloc}"}
    with DIRECT.open(Request(address, form and urlencode(form).encode(), origin)) as answer:
        return answer.read().decode()


def settled(address):
    while "data-pending" in (page := fetch(address)):
        time.sleep(0.25)
    return page


def change_band(address, page, edges):
    forms = (dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', each)) for each in page.split("<form"))
    form = next(each for each in forms if (each.get("do"), each.get("column")) == ("bands", COLUMN))
    fields = {name: html.unescape(value) for name, value in form.items()} | {"edges": ", ".join(map(str, edges))}
    started = time.perf_counter()
    page = fetch(f"{address}columns?only={COLUMN}", fields)
    assert 'id="at-risk"' in page
    assert f'value="{fields["edges"]}"' in page
    return time.perf_counter() - started, page


def measured(folder):
    """There is no spec yet, so every column takes its suggested role, and most are quasi-identifiers."""
    command, started = [*DISCREET, "open", "table.parquet", "--no-browser"], time.perf_counter()
    settings = os.environ | {"DISCREET_HOME": str(folder / "register")}
    with subprocess.Popen(command, cwd=folder, env=settings, stdout=subprocess.PIPE, text=True) as server:
        try:
            fetch(address := server.stdout.readline().strip())
            first = time.perf_counter() - started
            settled(address)
            page, changes = settled(f"{address}columns"), []
            ready = time.perf_counter() - started
            for shift in range(CHANGES):
                seconds, page = change_band(address, page, [edge + shift for edge in EDGES])
                changes.append(seconds)
            started = time.perf_counter()
            settled(f"{address}columns")
            return first, ready, median(changes), max(changes), time.perf_counter() - started
        finally:
            server.kill()


def every_table(sizes):
    for rows in sizes:
        for shape, (columns, levels) in SHAPES.items():
            with tempfile.TemporaryDirectory() as folder:
                make_table(rows, columns, levels).write_parquet(Path(folder, "table.parquet"))
                yield f"{rows:,}", shape, *(f"{seconds:.2f}" for seconds in measured(Path(folder)))


if __name__ == "__main__":
    header = ("Rows", "Table", "First page", "Columns ready", "Changed band", "At worst", "Proxies follow")
    show(header, every_table([int(each) for each in sys.argv[1:]] or [100_000, 1_000_000]))
