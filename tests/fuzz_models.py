"""Spoil the stored models, and new ones: `python fuzz_models.py ROUNDS SCRATCH_FILE`.

`load` must raise ValueError, or give a model that predicts without a crash. Set NUMBA_BOUNDSCHECK=1 and an empty
NUMBA_CACHE_DIR to catch stray reads as well.
"""

import contextlib
import copy
import hashlib
import random
import resource
import signal
import sys
import warnings
from pathlib import Path

import numpy as np
from kept_models import CASES, answers, fitted, stored_models

from rotobl import load, save
from rotobl.storage.archive import read_archive, write_archive

ODD = [None, True, -1, 0, 1, 2, 10**30, 0.5, "", "category", "Pipeline", "Novelty", [], [[]], {}, {"pairs": 1}]


def places(node):
    for key in list(node) if isinstance(node, dict) else range(min(len(node), 3)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def spoiled_array(array, rng):
    if rng.random() < 0.3 or not array.size or array.dtype.kind not in "iuf":
        return rng.choice([array[:-1], array[:0], array[..., :-1], array.T, np.r_[array, array], array.view("u1")])
    flat = array.reshape(-1)
    at, other = rng.randrange(flat.size), rng.choice(flat)
    if array.dtype.kind == "f":
        flat[at] = rng.choice([np.nan, np.inf, -np.inf, 0, -1, 1e30])
    else:
        ends = np.iinfo(array.dtype)
        choices = [0, -1, int(flat[at]) + 1, int(flat[at]) - 1, int(flat.max()) + 1, int(other), ends.min, ends.max]
        flat[at] = min(max(rng.choice(choices), ends.min), ends.max)
    return array


def spoil(source, path, rng):
    if rng.random() < 0.25:
        content = bytearray(source.read_bytes())
        for _ in range(rng.randint(1, 3)):
            content[rng.randrange(len(content))] = rng.randrange(256)
        path.write_bytes(content[:-32] + hashlib.sha256(content[:-32]).digest())
        return
    document = read_archive(source)
    everywhere = list(places(document))
    arrays = [(node, key) for node, key in everywhere if isinstance(node[key], np.ndarray)]
    if rng.random() < 0.6:
        node, key = rng.choice(arrays)
        node[key] = spoiled_array(node[key], rng)
    else:
        (node, key), (donor, part) = rng.choices(everywhere, k=2)
        node[key] = copy.deepcopy(rng.choice([*ODD, *[donor[part]] * 5]))
    write_archive(document, path)


def main(rounds, path):
    warnings.simplefilter("ignore")
    sources = [(name, source) for name, _, source in stored_models()]
    for name in CASES:
        sources.append((name, path.with_name(f"{path.name}-{name}")))
        save(fitted(name), sources[-1][1])
    for name, source in sources:  # Compile before the caps.
        with contextlib.suppress(ValueError):  # An old regressor has no quantiles.
            answers(load(source), CASES[name][1])
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**29,) * 2)
    opened = 0
    for name, source in sources:
        for seed in range(rounds):
            signal.alarm(30)
            spoil(source, path, random.Random(f"{name} {seed}"))
            with contextlib.suppress(ValueError):
                model, opened = load(path), opened + 1
                answers(model, CASES[name][1])
    print(f"{opened} of {rounds * len(sources)} opened")


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
