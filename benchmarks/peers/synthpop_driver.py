"""Run synthpop-py with its default settings, in its own environment, and print its seconds: FOLDER."""

import sys
import time
from pathlib import Path

import pandas as pd
from synthpop import Synthesiser

real = pd.read_csv(Path(sys.argv[1], "train.csv"))
started = time.perf_counter()
synthesiser = Synthesiser(random_seed=0)
synthesiser.fit(real)
synthetic = synthesiser.generate()
print(time.perf_counter() - started)
synthetic.to_csv(Path(sys.argv[1], "output.csv"), index=False)
