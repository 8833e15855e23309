"""Run a classifier of Weka 3.6 (`apt-get install weka default-jdk`) on a table and its folds."""

import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

JAR = Path("/usr/share/java/weka.jar")
INSTALLED = JAR.exists() and shutil.which("javac") is not None


def as_arff(frame):
    """`frame` as ARFF text, with numbers for its names and its categories."""
    lines, cells = ["@relation table"], {}
    for j, (_, column) in enumerate(frame.items()):
        kind, cells[j] = "numeric", column
        if column.dtype == "category":
            kind = "{" + ",".join(map(str, range(len(column.cat.categories)))) + "}"
            cells[j] = column.cat.codes.astype("Int64").mask(column.isna())
        lines.append(f"@attribute a{j} {kind}")
    return "\n".join([*lines, "@data", pd.DataFrame(cells).to_csv(header=False, index=False, na_rep="?")])


def run_weka(command, X, y, folds):
    """For each fold, the seconds to fit and the test rows' probabilities. `command` is like "trees.J48 -U"."""
    classes = np.unique(y)
    labels = pd.Series(pd.Categorical(y, classes), index=X.index)
    with tempfile.TemporaryDirectory() as folder:
        table, rows = Path(folder, "table.arff"), Path(folder, "folds.txt")
        table.write_text(as_arff(pd.concat([X, labels], axis=1)))
        rows.write_text("\n".join(" ".join(map(str, part)) for fold in folds for part in fold))
        java = ["java", "-cp", JAR, Path(__file__).with_name("Folds.java"), table, rows]
        output = subprocess.check_output([*java, *shlex.split(f"weka.classifiers.{command}")], text=True)
    lines = [np.array(line.split(), float) for line in output.splitlines()]
    return [line[0] for line in lines], [line[1:].reshape(-1, len(classes)) for line in lines]
