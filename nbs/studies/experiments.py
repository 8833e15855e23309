"""What the two papers' scripts share: their command line, their store of folds, and their summary files."""

import argparse
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from rotobl.study import Comparison, compare

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Run:
    "One run of a paper's experiments."

    paper: str
    repeats: int
    tiny: bool
    out: Path
    results: Path

    @property
    def folds(self) -> int:
        "The folds of each cross-validation."
        return 2 if self.tiny else 10

    def compare(self, methods: Mapping[str, Any], tables: Mapping[str, Any], **options: Any) -> Comparison:
        "Cross-validate, by default once and for accuracy. Stored folds are not run again, and a failure is an error."
        as_published = {"rebalance": False, "find_replicates": False}
        options = {"repeats": 1, "scoring": "accuracy", "progress": sys.stderr.isatty()} | as_published | options
        found = compare(methods, tables, folds=self.folds, results=self.results / f"{self.paper}.sqlite", **options)
        if len(found.failures):
            raise RuntimeError(f"Some methods failed:\n{found.failures.to_string()}")
        return found

    def write(self, name: str, table: pd.DataFrame) -> None:
        "Save a summary, with its index."
        table.to_csv(path := self.out / f"{self.paper}_{name}.csv", float_format="%.5g")
        print(f"wrote {path.name}", flush=True)


def errors(scores: pd.DataFrame, metric: str = "accuracy") -> pd.DataFrame:
    "One minus the mean of `metric`, in percent: data sets × methods."
    if f"pooled_{metric}" in scores:
        scores = scores.assign(**{metric: scores[f"pooled_{metric}"].fillna(scores[metric])})
    return 100 * (1 - scores.pivot_table(metric, "dataset", "method", sort=False))


Experiment = Callable[[Run], None]


def main(
    paper: str,
    repeats: int,  # The paper's
    usual: Sequence[Experiment],
    on_request: Sequence[Experiment] = (),
    argv: Sequence[str] | None = None,
) -> None:
    "Run the experiments that the command line names, or else the usual ones."
    known = {experiment.__name__: experiment for experiment in [*usual, *on_request]}
    listing = "\n".join(f"  {name:15}{experiment.__doc__}" for name, experiment in known.items())
    parser = argparse.ArgumentParser(
        epilog=f"experiments:\n{listing}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("experiments", nargs="*", help="by default, all that take no timings")
    parser.add_argument("--repeats", type=int, default=repeats, help="of the repeated cross-validations (%(default)s)")
    parser.add_argument("--tiny", action="store_true", help="a few seconds on small bundled tables; needs --out")
    parser.add_argument("--out", type=Path, help="the folder for the summaries; by default, beside the notebook")
    parser.add_argument("--results", type=Path, default=HERE.parents[1] / "build/studies", help="where folds are kept")
    args = parser.parse_args(argv)
    if unknown := [name for name in args.experiments if name not in known]:
        parser.error(f"no experiment is called {unknown[0]!r}: choose from {', '.join(known)}")
    if args.tiny and args.out is None:
        parser.error("--tiny needs --out, or it would overwrite the real summaries")
    run = Run(paper, 2 if args.tiny else args.repeats, args.tiny, args.out or HERE, args.results)
    for folder in (run.out, run.results):
        folder.mkdir(parents=True, exist_ok=True)
    for experiment in [known[name] for name in args.experiments] or usual:
        experiment(run)
