"""Runs the Python blocks of the docs in each folder, one after the other, and reports what each leaves."""

import contextlib
import json
import os
import sys

request, results = json.load(sys.stdin), []
with contextlib.redirect_stdout(sys.stderr):
    for folder in request["folders"]:
        os.chdir(folder)
        names = {}
        for page in request["pages"]:
            exec(page, names)
            results.append({"Scores": names.pop("scores").ravel().tolist(), "Label": names.pop("label")})
json.dump(results, sys.stdout)
