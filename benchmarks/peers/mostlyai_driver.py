"""Run MOSTLY AI's engine with its default settings, in its own environment, and print its seconds.

    FOLDER SECONDS CPU_SECONDS TABLE:KEY TABLE:KEY ...      from the top table down

Each table gets a model of its own, with its parent as the context. Once it has used both times, it stops and prints
"inf". With PyTorch's CPU build, uninstall torchvision, which then fails to import and is not used for tables.
"""

import os
import sys
import threading
import time
from itertools import pairwise
from pathlib import Path

import pandas as pd
from mostlyai.engine import TabularARGN

folder, levels = Path(sys.argv[1]), [each.split(":") for each in sys.argv[4:]]
real = {name: pd.read_csv(folder / f"{name}.csv") for name, _ in levels}
started, used = time.perf_counter(), time.process_time()


def stop_in_time(seconds, processor):
    while time.perf_counter() - started < seconds or time.process_time() - used < processor:
        time.sleep(0.2)
    print("inf", flush=True)
    os._exit(0)


threading.Thread(target=stop_in_time, args=list(map(float, sys.argv[2:4])), daemon=True).start()
top, top_key = levels[0]
model = TabularARGN(verbose=0)
model.fit(real[top].drop(columns=top_key))
made = {top: model.sample(n_samples=len(real[top]))}
made[top][top_key] = made[top].index.astype(str)
for (parent, link), (name, key) in pairwise(levels):
    context = real[parent][[column for column in real[parent] if column in made[parent]]]
    model = TabularARGN(tgt_context_key=link, ctx_primary_key=link, ctx_data=context, verbose=0)
    model.fit(real[name].drop(columns=key))
    made[name] = model.sample(ctx_data=made[parent]).reset_index(drop=True)
    made[name][key] = made[name].index.astype(str)
print(time.perf_counter() - started)
