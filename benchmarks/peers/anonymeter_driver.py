"""Time some of Anonymeter's attacks, and print the seconds: FOLDER ATTACKS SECRET ATTACK..."""

import sys
import time
from pathlib import Path

import pandas as pd
from anonymeter.evaluators import InferenceEvaluator, LinkabilityEvaluator, SinglingOutEvaluator

_, folder, attacks, secret, *wanted = sys.argv
train, synthetic, holdout = (pd.read_csv(Path(folder, f"{name}.csv")) for name in ("train", "synthetic", "holdout"))
columns = list(train.columns)
shared = {"ori": train, "syn": synthetic, "control": holdout, "n_attacks": int(attacks)}

started = time.perf_counter()
if "linkability" in wanted:
    LinkabilityEvaluator(aux_cols=(columns[::2], columns[1::2]), **shared).evaluate(n_jobs=-1).risk()
if "inference" in wanted:
    known = [name for name in columns if name != secret]
    InferenceEvaluator(aux_cols=known, secret=secret, **shared).evaluate(n_jobs=-1).risk()
if "singling out" in wanted:
    SinglingOutEvaluator(n_cols=4, seed=0, **shared).evaluate("multivariate").risk()
print(time.perf_counter() - started)
