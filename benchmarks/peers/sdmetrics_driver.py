"""Time SDMetrics' closest-record overfitting test, in its own environment: FOLDER. Prints the seconds."""

import sys
import time
from pathlib import Path

import pandas as pd
from sdmetrics.single_table import DCROverfittingProtection

train, synthetic, holdout = (
    pd.read_csv(Path(sys.argv[1], f"{name}.csv")) for name in ("train", "synthetic", "holdout")
)
kinds = {name: "numerical" if pd.api.types.is_numeric_dtype(train[name]) else "categorical" for name in train}
metadata = {"tables": {"policies": {"columns": {name: {"sdtype": kind} for name, kind in kinds.items()}}}}

started = time.perf_counter()
DCROverfittingProtection.compute_breakdown({"policies": train}, {"policies": synthetic}, holdout, metadata, "policies")
print(time.perf_counter() - started)
