"""Suppression beside sdcMicro, the search on many keys, and a Parquet file larger than memory beside a bare copy."""

import argparse
import json
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import BANDS, DATA, DISCREET, LECTURE_FLAGS, LECTURE_KEYS, process, show, timed
from peers import SDCMICRO_SUPPRESS

from discreet import k_anonymise

HOUSEHOLD_KEYS = ["urbrur", "roof", "walls", "water", "electcon", "relat", "sex", "age"]
RAW_KEYS = ["Gender", "Age", "Group2", "Occupation", "Type", "Category"]
CLIENT_KEYS = (
    "pol_insee_code,drv_age1,drv_sex1,drv_age_lic1,vh_age,vh_make,vh_value,vh_fuel,pol_bonus,pol_coverage,pol_usage,"
    "pol_duration"
)
BARE_COPY = "import sys, polars as pl; pl.scan_parquet(sys.argv[1]).select(sys.argv[3:]).sink_parquet(sys.argv[2])"


def cells_and_exposed(rows, k):
    """Counted here, alike for both tools: the suppressed cells, and the rows with fewer than k identical ones."""
    sizes = rows.group_by(rows.columns).len()["len"]
    return sum((column == "*").sum() for column in rows), sizes.filter(sizes < k).sum()


def sdcmicro(rows, k, importance, folder):
    seconds = SDCMICRO_SUPPRESS.seconds(folder, k, importance, keys=rows)
    return seconds, *cells_and_exposed(pl.read_csv(folder / "output.csv", infer_schema=False), k)


def beside(work, rows, options, targets, theirs):
    """Both start from rows in memory and end with suppressed rows in memory. Ours also bands, shuffles and recounts."""

    def anonymise():
        result = k_anonymise(rows, rows.columns, search=False, **options)
        return result, result.table

    seconds, (result, table) = timed(anonymise)
    cells, exposed = cells_and_exposed(table, options["k"])
    columns = ", ".join(f"{count:,} {key}" for key, count in result.suppressed.items() if count)
    ours = f"{cells:,} ({columns}); bound {result.lower_bound:,}; risk {result.after.global_risk:.3%}"
    if theirs is None:
        return work, ours, targets[0], f"{exposed:,}", f"{seconds:.2f} s", "not run", "", targets[1]
    their_seconds, their_cells, their_exposed = theirs()
    peer_figures = f"{their_seconds:.1f} s; {their_cells:,} cells; {their_exposed:,} below k"
    ratio = f"{their_seconds / seconds:.0f}x"
    return work, ours, targets[0], f"{exposed:,}", f"{seconds:.2f} s", peer_figures, ratio, targets[1]


def suppression(policies, scale, peers, folder):
    def theirs(rows, k, importance):
        return (
            cache(partial(sdcmicro, rows, k, importance, folder)) if peers and SDCMICRO_SUPPRESS.is_installed else None
        )

    def scaled(rows):
        return rows.head(max(200, round(len(rows) * scale)))

    lecture = scaled(policies.select(LECTURE_KEYS))
    banded = lecture.with_columns(pl.Series(c, np.searchsorted(edges, lecture[c])) for c, edges in BANDS.items())
    options, once = {"k": 50, "band": BANDS}, theirs(banded, 50, "ordered")
    yield beside("Lecture, k = 50, ordered", lecture, options, ("8,160 Bonus, 237 Value", "100x"), once)
    yield beside("Lecture, k = 50, equal", lecture, options | {"importance": "equal"}, ("at most 7,400", "50x"), once)
    targets = ("at most 7,400, in Bonus and Value; risk at most 0.415%", "100x")
    yield beside("Lecture, k = 50, wildcard", lecture, options | {"match": "wildcard"}, targets, once)
    for work, rows, k, targets in [
        (
            "households, 8 keys",
            pl.read_parquet(DATA / "households.parquet")[HOUSEHOLD_KEYS],
            3,
            ("at most 2,985", "10x"),
        ),
        ("pg15's first 20,000 rows, 6 raw keys", policies.head(20_000)[RAW_KEYS], 5, ("at most 21,100", "100x")),
    ]:
        options = {"k": k, "importance": "equal"}
        yield beside(f"{work}, k = {k}, equal", scaled(rows), options, targets, theirs(scaled(rows), k, "equal"))


def kanon(path, flags, folder):
    runs = (process(*DISCREET, "kanon", path, *flags, "-o", folder / "out.parquet", "--json") for _ in range(2))
    return min(runs)


def whole_command(work, path, flags, target, folder):
    run = kanon(path, flags, folder)
    result = json.loads(run.out)
    quality = f"k = {result['k_reached']}; {result['suppressed_share']:.2%} of cells"
    return work, quality, f"{run.seconds:.2f} s", f"{run.megabytes:,.0f} MB", target


def streamed(work, path, keep, k, folder):
    """Whole processes. The bare query reads the same columns and writes them, and neither shuffles nor recounts."""
    columns = [*LECTURE_KEYS, *keep]
    bare = min(process(sys.executable, "-c", BARE_COPY, path, folder / "bare.parquet", *columns) for _ in range(2))
    ours = kanon(path, [*LECTURE_FLAGS, "-k", k, *(f"--keep={column}" for column in keep)], folder)
    times = f"{ours.seconds:.1f} s", f"{bare.seconds:.1f} s", f"{ours.seconds / bare.seconds:.1f}x", "at most 3x"
    return work, f"{json.loads(ours.out)['suppressed_cells']:,}", *times, f"{ours.megabytes:,.0f} MB", "under 4 GB"


def main(scale, peers):
    policies = pl.read_parquet(DATA / "pg15.parquet")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        show(
            ["Work", "Cells suppressed", "Target", "Rows below k", "discreet", "sdcMicro", "Faster by", "Target"],
            suppression(policies, scale, peers, folder),
        )
        policies.head(5_000).write_parquet(folder / "small.parquet")
        by_client = ["--keys", CLIENT_KEYS, "--person", "id_client", "-k", 12]
        works = [
            ("Lecture, k = 50", DATA / "pg15.parquet", [*LECTURE_FLAGS, "-k", 50], "under 2 s"),
            ("5,000 rows, bands searched", folder / "small.parquet", [*LECTURE_FLAGS[:2], "-k", 12], "under 2 s"),
            ("pg17, 12 keys, by person, bands searched", DATA / "pg17_policies.parquet", by_client, "60 s, 2 GB"),
        ]
        show(["Whole command", "Outcome", "Time", "Memory", "Target"], (whole_command(*w, folder) for w in works))

        drawn = np.random.default_rng(0).integers(len(policies), size=round(1_000_000 * scale))
        part, path = policies.select(*LECTURE_KEYS, "Numtppd")[drawn], folder / "large.parquet"
        pl.concat([part.lazy()] * 50).sink_parquet(path)
        works = [
            ("The lecture's keys, k = 50", path, [], 50),
            ("The lecture's keys, k = 5,000", path, [], 5_000),
            ("Also a kept column, k = 5,000", path, ["Numtppd"], 5_000),
        ]
        header = ["Cells", "discreet", "Bare polars", "Ratio", "Target", "Memory", "Target"]
        show([f"{50 * len(part):,} rows of Parquet", *header], (streamed(*work, folder) for work in works))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="a share of the full sizes, for a quick trial")
    parser.add_argument("--no-peers", action="store_false", dest="peers")
    main(**vars(parser.parse_args()))
