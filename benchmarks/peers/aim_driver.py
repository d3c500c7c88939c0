"""Run dpmm's AIM on binned columns, in its own environment, and print its CPU seconds.

    FOLDER CPU_SECONDS EPSILON DELTA

Once it has used that time, it stops and prints "inf". It runs in one process, so that all its time is counted, and
otherwise has its default settings.
"""

import os
import sys
import threading
import time
from pathlib import Path

import pandas as pd
from dpmm.models.aim import AIMGM

most, epsilon, delta = map(float, sys.argv[2:])
real = pd.read_csv(Path(sys.argv[1], "train.csv")).apply(lambda column: pd.factorize(column)[0])
started = time.process_time()


def stop_in_time():
    while time.process_time() - started < most:
        time.sleep(0.2)
    print("inf", flush=True)
    os._exit(0)


threading.Thread(target=stop_in_time, daemon=True).start()
model = AIMGM(epsilon=epsilon, delta=delta, domain=real.nunique().to_dict(), n_jobs=1)
model.fit(real)
model.generate(n_records=len(real))
print(time.process_time() - started)
