"""Scores each case of multi_label_test.go with scikit-learn."""

import json
import sys
import warnings
from collections import Counter

import numpy as np
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

warnings.simplefilter("ignore")


def row(true, given, **arguments):
    values = metrics.precision_recall_fscore_support(true, given, zero_division=0, **arguments)
    return dict(zip(("precision", "recall", "f1"), values, strict=False))


def score(case):
    probabilities = np.array([p["Probabilities"] for p in case])
    binarizer = MultiLabelBinarizer(classes=range(probabilities.shape[1]))
    true, given = (binarizer.fit_transform([p[key] for p in case]) for key in ("TrueClasses", "PredictedClasses"))
    present = np.flatnonzero(true.any(0))
    rows = [
        row(y, said, average="binary")
        | {
            "support": int(y.sum()),
            "average_precision": metrics.average_precision_score(y, p) if y.any() else None,
            "roc_auc": metrics.roc_auc_score(y, p) if y.any() and not y.all() else None,
        }
        for y, said, p in zip(true.T, given.T, probabilities.T, strict=True)
    ]
    ranked = true[:, present], probabilities[:, present]
    averages = {
        f"{name}_average": row(true, given, average=name, labels=present)
        | {"average_precision": metrics.average_precision_score(*ranked, average=name)}
        for name in ("macro", "weighted")
    }
    micro = {f"micro_{key}": value for key, value in row(true, given, average="micro").items()}
    return {
        "mean_average_precision": averages["macro_average"]["average_precision"],
        "macro_f1": averages["macro_average"]["f1"],
        "hamming_loss": metrics.hamming_loss(true, given),
        "accuracy": metrics.accuracy_score(true, given),
        "balanced_accuracy": np.mean([metrics.balanced_accuracy_score(true[:, i], given[:, i]) for i in present]),
        "baseline": Counter(map(tuple, true)).most_common(1)[0][1] / len(true),
        "kappa": None,
        "per_class": rows,
        **averages,
        **micro,
    }


json.dump([score(case) for case in json.load(sys.stdin)], sys.stdout)
