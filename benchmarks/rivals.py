"""The peers on the tables of everywhere.py. Both sides do the same job, from rows in memory, one after the other."""

import subprocess

import numpy as np
import polars as pl
from harness import timed
from peers import ANONYMETER, SDCMICRO_MEASURE, SDCMICRO_SUPPRESS, SYNTHPOP
from tables import EDGES, KEYS

import discreet

ATTACKS = 500


def _keys(folder):
    rows = pl.read_parquet(folder / "train.parquet", columns=KEYS)
    return rows.with_columns(measure2=np.searchsorted(EDGES, rows["measure2"]))


def _risk(folder, _):
    keys = _keys(folder)
    return timed(lambda: discreet.assess_risk(keys, KEYS))[0], ["risk"], {"keys": keys}


def _kanon(folder, _):
    keys = _keys(folder)
    return timed(lambda: discreet.k_anonymise(keys, KEYS, k=12, search=False).table)[0], [12, "ordered"], {"keys": keys}


def _synth(folder, ours):
    return ours, [], {"train": pl.read_parquet(folder / "train.parquet").drop("id")}


def _evaluate(folder, ours):
    """All our checks, against three attacks."""
    names = ("train", "synthetic", "holdout")
    tables = {name: pl.read_parquet(folder / f"{name}.parquet").drop("id", strict=False) for name in names}
    return ours, [ATTACKS, "money3", "linkability", "inference", "singling out"], tables


RIVALS = {
    "risk": (SDCMICRO_MEASURE, _risk),
    "kanon": (SDCMICRO_SUPPRESS, _kanon),
    "synth": (SYNTHPOP, _synth),
    "evaluate": (ANONYMETER, _evaluate),
}


def ratios(feature, folders, calls, limit):
    """A cell for each size. `calls` are our times in Python. A peer that is stopped is not given a larger table."""
    peer, prepare = RIVALS[feature]
    for folder, call in zip(folders, calls, strict=True):
        ours, arguments, tables = prepare(folder, call)
        try:
            theirs = peer.seconds(folder, *arguments, limit=limit, **tables)
        except subprocess.TimeoutExpired:
            yield f"stopped after {limit:g} s; ours {ours:.2f} s"
            return
        except RuntimeError as error:
            yield f"failed: {str(error).strip().splitlines()[-1][:60]}"
            return
        yield f"{theirs:.2f} s over {ours:.3f} s: {theirs / ours:.1f}x"
