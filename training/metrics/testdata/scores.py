"""Scores each case of metrics_test.go with scikit-learn and SciPy."""

import json
import sys
import warnings

import numpy as np
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.dummy import DummyClassifier

warnings.simplefilter("ignore")


def row(scores):
    return {key.removesuffix("-score"): value for key, value in scores.items()}


def score(case):
    true, predicted, probabilities = (
        np.array([p[key] for p in case]) for key in ("True", "Predicted", "Probabilities")
    )
    labels = list(range(probabilities.shape[1]))
    report = metrics.classification_report(true, predicted, labels=labels, output_dict=True, zero_division=0)
    rows = [row(report[str(label)]) for label in labels]
    report = metrics.classification_report(true, predicted, labels=np.unique(true), output_dict=True, zero_division=0)
    macro, weighted = row(report["macro avg"]), row(report["weighted avg"])
    scored = [label for label in labels if 0 < (true == label).sum() < len(true)]
    for name, area in (("roc_auc", metrics.roc_auc_score), ("average_precision", metrics.average_precision_score)):
        for label in labels:
            rows[label][name] = area(true == label, probabilities[:, label]) if label in scored else None
        for averaged, how in ((macro, "macro"), (weighted, "weighted")):
            averaged[name] = area(true[:, None] == scored, probabilities[:, scored], average=how) if scored else None
    kappa = metrics.cohen_kappa_score(true, predicted)
    accuracies, confidences = calibration_curve(true == predicted, probabilities.max(1), n_bins=10, pos_label=True)
    return {
        "accuracy": metrics.accuracy_score(true, predicted),
        "accuracy_interval": list(binomtest(int((true == predicted).sum()), len(true)).proportion_ci(method="wilson")),
        "baseline": DummyClassifier().fit(probabilities, true).score(probabilities, true),
        "balanced_accuracy": metrics.balanced_accuracy_score(true, predicted),
        "kappa": None if np.isnan(kappa) else kappa,
        "confusion_matrix": metrics.confusion_matrix(true, predicted, labels=labels).tolist(),
        "per_class": rows,
        "macro_average": macro,
        "weighted_average": weighted,
        "calibration": {
            "brier": metrics.brier_score_loss(true, probabilities, labels=labels, scale_by_half=False),
            "bins": [{"accuracy": a, "confidence": c} for a, c in zip(accuracies, confidences, strict=True)],
        },
    }


json.dump([score(case) for case in json.load(sys.stdin)], sys.stdout)
