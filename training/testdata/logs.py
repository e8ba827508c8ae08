"""Reads a run's event files with TensorBoard's own reader, and its log.csv."""

import csv
import json
import sys
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

run = Path(json.load(sys.stdin))
scalars, histograms = {}, {}
for split in ("train", "validation"):
    events = EventAccumulator(str(run / "tensorboard" / split), size_guidance={"histograms": 0}).Reload()
    for tag in events.Tags()["scalars"]:
        scalars[f"{split}/{tag}"] = [event.value for event in events.Scalars(tag)]
    for tag in events.Tags()["histograms"]:
        histograms[f"{split}/{tag}"] = [
            (event.step, sum(event.histogram_value.bucket)) for event in events.Histograms(tag)
        ]
with open(run / "log.csv") as file:
    logged = [float(row["val_loss"]) for row in csv.DictReader(file, delimiter=";")]
json.dump({"Logged": logged, "Scalars": scalars, "Histograms": histograms}, sys.stdout)
