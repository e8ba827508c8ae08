"""Fits each case of ridge_test.go with scikit-learn."""

import json
import sys

import numpy as np
from sklearn.linear_model import Ridge


def weights(case):
    targets = np.array(case["targets"])
    model = Ridge(case["regularization"], fit_intercept=False).fit(case["features"], targets - targets.mean(0))
    return model.coef_.T.ravel().tolist()


json.dump([weights(case) for case in json.load(sys.stdin)], sys.stdout)
