"""Fit and query one estimator at a time for `peers.Remote`, in the peers' own environment."""

import os
import pickle
import sys
import warnings
from functools import partial
from importlib import import_module

from timing import seconds

warnings.simplefilter("ignore")
answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Whatever a peer prints must stay out of the answers.
while sys.stdin.buffer.peek():
    action, *arguments = pickle.load(sys.stdin.buffer)
    if action == "fit":
        path, parameters, X, y = arguments
        module, name = path.rsplit(".", 1)
        model = getattr(import_module(module), name)(**parameters)
        is_ydf = hasattr(model, "train")
        answer = seconds(partial(model.train, {"X": X, "y": y}, verbose=0) if is_ydf else partial(model.fit, X, y))
    else:
        answer = getattr(model, action)(*arguments)
    pickle.dump(answer, answers)
    answers.flush()
