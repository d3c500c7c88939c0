"""Reading and writing files, beside pandas with its default settings, which checks far less."""

import argparse
import os
import sys
import tempfile
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path

import polars as pl
from harness import DISCREET, LECTURE_FLAGS, process, show, timed
from tables import make_table

from discreet import read, simulate_portfolio
from discreet.tables.write import write_table

HERE = Path(__file__).resolve().parent
SPEC = """
[data]
path = 'large.csv'
population = "benchmark"
person = "PolNum"
[recipients.university]
relationship = "external"
needs = "true-records"
purpose = "Timing"
knows = []
[recipients.vendor]
relationship = "external"
needs = "aggregates"
purpose = "Timing"
knows = []
[columns]
Gender = { role = "quasi", values = ["Female", "Male"] }
Age = { role = "quasi", bands = [25, 35, 45, 55, 65], bounds = [18, 100] }
Value = { role = "quasi", bands = [5000, 15000, 30000] }
Numtppd = { role = "sensitive", bounds = [0, 5] }
"""
AGES = "--band=Age=25,35,45,55,65"
COMMANDS = {
    "risk": ["large.csv", *LECTURE_FLAGS],
    "kanon": ["large.csv", *LECTURE_FLAGS, "-k", 12, "-o", "anonymous.csv"],
    "dp": [
        "large.csv",
        *("--population=benchmark", "--epsilon=1", "--person=PolNum", "--mean=Indtppd", "--bounds=Indtppd=0,5000"),
        AGES,
    ],
    "tabulate": ["large.csv", "--by=Gender,Age,Category", AGES, "--sum=Indtppd", "-o", "exact.csv"],
    "run": ["release.toml", "-o", "release"],
}
# The second of two calls, so that neither side's imports count.
READING = """
import sys, time, {module}
for _ in range(2):
    started = time.perf_counter()
    {module}.{function}(sys.argv[1])
print(time.perf_counter() - started)
"""
ON_SPARK = """
import os, pathlib, time, discreet, spark, tables
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
with spark.SparkSession.builder.config(map=spark.SETTINGS).getOrCreate() as session:
    session.sparkContext.setLogLevel("OFF")
    table = session.read.parquet(pathlib.Path("wide.parquet").absolute().as_uri())
    table.groupBy("label0").count().collect()
    kept = [name for name in table.columns[1:] if name not in tables.KEYS]
    started = time.perf_counter()
    discreet.k_anonymise(table, tables.KEYS, k=12, keep=kept, withhold_proxies=True, output="wide.csv")
    print(time.perf_counter() - started)
"""


def portfolio_file(name, rows):
    """Written a million rows at a time, unless it is there already."""
    if not (path := Path(name)).exists():
        with path.open("wb") as file:
            for start in range(0, rows, 10**6):
                chunk = simulate_portfolio(min(10**6, rows - start), seed=start, offset=start)
                chunk.write_csv(file, include_header=not start)
    return path


def each_version(options):
    """What to put before a command, for this version and for any earlier one."""
    return [[], *([["env", f"PYTHONPATH={options.before}"]] if options.before else [])]


def reading(options):
    small, large = simulate_portfolio(5000), simulate_portfolio(options.rows // 3)
    wide = pl.concat((small.rename(lambda name, n=n: f"{name}_{n}") for n in range(10)), how="horizontal")
    text = large.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
    Path("saved.csv").write_bytes(f"Relevé des polices\r\n\r\n{text}".encode("cp1252"))

    def seconds(before, module, function, path):
        program = READING.format(module=module, function=function)
        return f"{float(process(*before, sys.executable, '-c', program, path).out):.3f} s"

    def lines():
        for rows in (small, wide, large):
            rows.write_csv("clean.csv")
            ours = [seconds(each, "discreet", "read", "clean.csv") for each in each_version(options)]
            theirs = seconds([], "pandas", "read_csv", "clean.csv") if options.peers else ""
            yield f"{len(rows):,} × {rows.width}", theirs, *ours
        yield "With a title, semicolons and Windows-1252", "", seconds([], "discreet", "read", "saved.csv")

    show(["`read` of a CSV", "pandas", "discreet", *["Before"] * bool(options.before)], lines())


def described(done):
    return f"{done.seconds:.1f} s", f"{done.cpu:.1f} s", f"{done.megabytes:,.0f} MB"


def risk(options):
    path = portfolio_file("medium.csv", options.rows)
    runs = {
        name: [*before, *DISCREET, "risk", path, *LECTURE_FLAGS]
        for name, before in zip(("`risk`", "`risk`, before"), each_version(options), strict=False)
    }
    if options.peers:
        runs["pandas, only reading"] = [sys.executable, "-c", f"import pandas; pandas.read_csv('{path}')"]
    process(*runs["`risk`"])  # compiles, if need be
    title = f"Whole process, {options.rows:,} rows, {path.stat().st_size / 1e6:,.0f} MB"
    show([title, "Time", "CPU", "Memory"], ((name, *described(process(*each))) for name, each in runs.items()))


def large(options):
    path = portfolio_file("large.csv", options.large_rows)
    Path("release.toml").write_text(SPEC)

    def measured(name):
        os.environ["DISCREET_HOME"] = tempfile.mkdtemp(dir=".")
        return f"`{name}`", *described(process(*DISCREET, name, *COMMANDS[name]))

    title = f"{options.large_rows:,} rows, {path.stat().st_size / 1e9:.2f} GB"
    show([title, "Time", "CPU", "Memory"], map(measured, options.commands))


def spark(options):
    os.environ["DISCREET_HOME"] = tempfile.mkdtemp(dir=".")
    make_table(5000, 200, 8).write_parquet("wide.parquet")
    program = f"import sys; sys.path.append({str(HERE)!r}){ON_SPARK}"
    times = [f"{float(process(*each, sys.executable, '-c', program).out):.1f} s" for each in each_version(options)]
    show(["On Spark", "discreet", *["Before"] * bool(options.before)], [["`kanon` to CSV, 5,000 × 200", *times]])


def formats(options):
    rows = simulate_portfolio(options.rows // 150)

    def measured(ending):
        path = Path(f"out{ending}")
        return ending, *(f"{timed(work, 1)[0]:.2f} s" for work in (lambda: write_table(rows, path), lambda: read(path)))

    show([f"Format, {len(rows):,} rows", "Write", "Read"], map(measured, (".csv", ".parquet", ".xlsx", ".dta", ".sav")))


def main():
    parts = {each.__name__: each for each in (reading, risk, large, formats, *[spark] * bool(find_spec("pyspark")))}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=list(COMMANDS), help="for the large file")
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--large-rows", type=int, default=23_000_000)
    parser.add_argument("--before", type=os.path.abspath, help="the src folder of an earlier version, to compare with")
    parser.add_argument("--folder", help="where to keep the files for another run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, chdir(options.folder or name):
        for part in options.parts:
            parts[part](options)


if __name__ == "__main__":
    main()
