"""Scores rows with scikit-learn's linear discriminant analysis, as discriminant.go defines its scores."""

import json
import sys

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis


def fit(x: np.ndarray, y: np.ndarray, regularization: float) -> tuple[LinearDiscriminantAnalysis, float]:
    """Returns the model, and the factor by which the regularized scatter exceeds its covariance."""
    within = sum(((x[y == c] - x[y == c].mean(0)) ** 2).sum() for c in set(y)) / x.shape[1]
    shrinkage = regularization / (regularization + within)
    return LinearDiscriminantAnalysis(solver="lsqr", shrinkage=shrinkage).fit(x, y), len(x) / (1 - shrinkage)


request = json.load(sys.stdin)
features, labels, trained = np.array(request["Features"]), np.array(request["Labels"]), request["Trained"]
x, y = features[:trained], labels[:trained]
counts = np.bincount(y)

# The noise comes from really leaving each image out.
distances = []
for i in np.flatnonzero(counts[y] > 1):
    without, factor = fit(np.delete(x, i, 0), np.delete(y, i), request["Regularization"])
    residual = x[i] - without.means_[y[i]]
    distances.append(residual @ np.linalg.solve(factor * without.covariance_, residual) * (1 - 1 / counts[y[i]]))

model, factor = fit(x, y, request["Regularization"])
scores = (model.decision_function(features[trained:]) - np.log(model.priors_)) / factor + np.mean(
    distances
) / counts / 2
spread = np.mean(np.sum((model.means_ - model.means_.mean(0)) * (model.coef_ - model.coef_.mean(0)), axis=1)) / factor
json.dump(((scores - scores[:, :1]) / spread).ravel().tolist(), sys.stdout)
