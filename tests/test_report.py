"""The verdict, the page and the export, on made-up results whose answer is known."""

import base64
import csv
import io
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from rotobl.report import Results
from rotobl.report.exhibits import confusion
from rotobl.report.findings import Findings, Question
from rotobl.report.sections import sections
from rotobl.report.typesetting import safe_csv
from rotobl.statistics import win_draw_loss

AWKWARD = ["<script>alert(1)</script>", r"=1+1 $\oops$ 5% & β_#", '_[x]"><b>{{7*7}}~^']
SKILLS = {"good": 0.9, "close": 0.898, "poor": 0.7}


def made_up(skills=SKILLS, tasks=None, folds=10, failed=(), classes=("no", "yes")):
    """Results in which each method's accuracy, or one minus its RMSE, is near its skill."""
    rng, tasks = np.random.default_rng(0), tasks or {"wine": "classification"}
    scores, predictions = [], []
    for dataset, task in tasks.items():
        for method, skill in skills.items():
            if (dataset, method) in failed:
                continue
            keys = {"dataset": dataset, "method": method, "repeat": 0}
            sizes = {"fold": range(folds), "n_train": 90, "n_test": 10, "fit_time": 0.25, "predict_time": 0.002}
            level = skill + rng.permutation(np.linspace(-0.03, 0.03, folds))
            if task == "regression":
                metrics, truth = {"rmse": 1 - level}, rng.normal(size=30)
                guess = truth + rng.normal(0, 1 - skill, 30)
            else:
                metrics, truth = {"accuracy": level, "auc": skill}, rng.choice(classes, 30)
                guess = np.where(rng.random(30) < skill, truth, rng.choice(classes, 30))
            scores.append(pd.DataFrame(keys | sizes | metrics))
            predictions.append(pd.DataFrame(keys | {"fold": 0, "row": range(30), "truth": truth, "prediction": guess}))
    scores = pd.concat(scores, ignore_index=True)
    metrics = {name: name != "rmse" for name in ("accuracy", "auc", "rmse") if name in scores}
    failures = pd.DataFrame([(*pair, "ValueError: <no>") for pair in failed], columns=["dataset", "method", "error"])
    pooled = {(dataset, "auc") for dataset in tasks}
    settings = {"seed": "0"} | {method: f"Model(name={method!r})" for method in skills}
    return Results(scores, pooled, pd.concat(predictions, ignore_index=True), failures, metrics, tasks, settings)


def many(n):
    return {f"table {i}": "regression" if i % 4 == 3 else "classification" for i in range(n)}


@pytest.fixture(scope="module")
def awkward():
    tasks = dict(zip(AWKWARD, ["classification", "regression", "classification"], strict=True))
    tasks |= dict.fromkeys("abcde", "classification")
    return made_up(dict(zip(AWKWARD, SKILLS.values(), strict=True)), tasks, failed=[AWKWARD[2:] * 2], classes=AWKWARD)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_one_table_names_the_winner_and_the_doubt(task):
    first, real, doubt, _ = made_up(tasks={"wine": task}).verdict().splitlines()
    assert first.startswith("good has the best")
    assert "significantly better than poor (" in real and "cannot be told apart from close:" in doubt


def test_copies_of_a_pooled_score_are_never_tested():
    results = made_up()
    results.metrics = {"auc": True, "accuracy": True}
    assert "cannot be tested, because AUC had to be pooled" in results.verdict()
    assert "significantly" not in results.verdict()
    with pytest.raises(ValueError, match="pooled"):
        win_draw_loss(results.scores.query("method != 'poor'"), "auc", higher_is_better=True)


def test_one_split_or_one_method_claims_nothing(tmp_path):
    for results, words in [(made_up(folds=1), "only one split"), (made_up({"a": 0.9}), "the only method")]:
        assert words in results.report(tmp_path / "a.html").read_text(encoding="utf-8")
        assert "significantly" not in results.verdict()


def test_many_tables_are_ranked_and_few_are_called_few():
    assert re.search(r"better than close \(p.*\) and poor \(p.*\).\nWilcoxon", made_up(tasks=many(14)).verdict())
    few = made_up(tasks=many(3)).verdict()
    assert "3 tables are too few" in few and "needs 7" in few and "t-test on each table decides" in few


def test_the_best_rank_is_not_credited_with_a_pair_that_it_loses():
    results = made_up({"steady": 0.8, "bold": 0.8}, {f"table {i}": "classification" for i in range(30)}, folds=2)
    bold = results.scores.method == "bold"
    results.scores.loc[bold, "accuracy"] += np.repeat([-0.001] * 16 + [0.1] * 14, 2)
    assert results.verdict().startswith("steady ranks best")
    assert "head to head, significantly worse than bold" in results.verdict()


def test_a_regression_tables_unit_does_not_matter():
    def merits(results):
        return Findings(results, Question()).merits

    grams, tonnes = made_up(tasks=many(4)), made_up(tasks=many(4))
    tonnes.scores["rmse"] /= 1e6
    assert np.allclose(merits(grams), merits(tonnes))


def test_failures_are_said_and_never_ranked():
    once = made_up(tasks=many(4), failed=[("table 1", "poor")]).verdict()
    assert "over 3 tables" in once and "missing scores: table 1." in once and "poor failed on table 1." in once
    mostly = made_up(tasks=many(4), failed=[(f"table {i}", "good") for i in range(3)]).verdict()
    assert mostly.startswith("close ranks best") and "over 4 tables" in mostly and "missing scores: good." in mostly


def test_a_missing_fold_is_not_averaged_away():
    results = made_up()
    results.scores.loc[0, "accuracy"] = np.nan
    assert results.summary().accuracy.isna().tolist() == [True, False, False]
    assert results.verdict().startswith("close") and "no usable value for good on wine" in results.verdict()


def test_a_report_with_nothing_but_failures(tmp_path):
    results = made_up(failed=[("wine", "poor")])
    results.scores, results.predictions = results.scores[:0], results.predictions[:0]
    html = results.report(tmp_path / "new" / "a.html").read_text(encoding="utf-8")
    assert "No method has a score" in html and "ValueError: &lt;no&gt;" in html


def test_many_classes_give_the_commonest_mistakes():
    rows = pd.DataFrame({"truth": [*range(500), 7, 7], "prediction": [*range(500), 9, 9]})
    assert confusion(rows, "", "").values.reset_index().to_numpy().tolist() == [[7, 9, 2]]


def test_names_stay_text_in_the_page_and_its_figures(awkward, tmp_path):
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(awkward.report(tmp_path / "a.html").read_text(encoding="utf-8"))
    assert set(AWKWARD) <= set(texts) and not {"script", "b", "link"} & {tag for tag, _ in tags}
    sources = [attributes["src"] for _, attributes in tags if "src" in attributes]
    assert len(sources) == 2 and all(source.startswith("data:") for source in sources)
    diagram = "".join(ElementTree.fromstring(base64.b64decode(sources[0].split(",")[1])).itertext())
    assert all(name in diagram for name in AWKWARD)


@pytest.fixture(scope="module")
def exported(awkward, tmp_path_factory):
    return awkward.export(tmp_path_factory.mktemp("paper"))


def test_an_export_holds_exact_numbers_and_truetype_figures(awkward, exported):
    means = pd.read_csv(exported / "means-1-accuracy.csv", index_col=0)
    assert means.iloc[0, 0] == pytest.approx(awkward.scores.accuracy[:10].mean(), rel=1e-12)
    assert "seed,0" in (exported / "settings.csv").read_text(encoding="utf-8")
    figures = [file.read_bytes() for file in exported.glob("*.pdf") if file.stem != "rotobl"]
    assert len(figures) == 1 and all(b"/FontFile2" in pdf and b"/Type3" not in pdf for pdf in figures)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(exported):
    run = subprocess.run(["pdflatex", "-halt-on-error", "rotobl.tex"], cwd=exported, input=b"", capture_output=True)
    assert run.returncode == 0, run.stdout[-1000:]


def test_an_export_replaces_only_its_own_files(tmp_path):
    results = made_up({"a": 0.9})
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(FileExistsError, match=r"scores\.csv"):
        results.export(tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
    assert results.export(results.export(tmp_path / "paper")) == tmp_path / "paper"


@given(st.text('=+-@;, "\t\r\nA(', min_size=1), st.sampled_from([object, "string", "category"]))
def test_no_cell_of_a_csv_is_a_formula(text, dtype):
    table = pd.DataFrame({text: pd.Series([text], [text], dtype)})
    written = safe_csv(table, index=True).decode("utf-8-sig")
    for row in csv.reader(io.StringIO(written, newline="")):
        assert row[1].replace("'", "") == text
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in ";".join(row).split(";"))


def exhibits(results, **question):
    parts = sections(Findings(results, Question(**question)))
    return {exhibit.name: exhibit for part in parts if part.in_paper for exhibit in part.exhibits}


@pytest.mark.parametrize("n_tables", [1, 3, 9])
@given(st.lists(st.integers(0, 12), min_size=3, max_size=3), st.sampled_from([None, "a"]), st.sampled_from([0.02, 0.2]))
@settings(max_examples=4)
def test_the_exhibits_agree_with_the_verdict(n_tables, gaps, control, alpha):
    skills = {name: 0.8 + gap / 200 for name, gap in zip("abc", gaps, strict=True)}
    results = made_up(skills, dict.fromkeys(map(str, range(n_tables)), "classification"))
    subject = Findings(results, Question(control, alpha=alpha)).subject
    shown, verdict = exhibits(results, control=control, alpha=alpha), results.verdict(control=control, alpha=alpha)
    pairs = shown["pairs"].values.reset_index()
    own = pairs[(pairs["method"] == subject) | (pairs["rival"] == subject)]
    assert ("significantly" in verdict) == (own["p"] <= alpha).any()
    assert ("cannot be told apart" in verdict) == (own["p"] > alpha).any()
    assert all(name in verdict for name in "abc") and verdict.count("decides") == 1
    assert ("critical-difference" in shown) == ("Wilcoxon" in verdict)
    if "low" in pairs:
        assert list((pairs["low"] > 0) | (pairs["high"] < 0)) == list(pairs["p"] <= alpha)


def test_a_tie_is_called_a_tie():
    results = made_up({"a": 0.8, "b": 0.8})
    assert "it ties with b" in results.verdict() and "e-1" not in results.verdict()


def test_the_verdict_is_about_the_control_by_the_chosen_metric():
    results = made_up(tasks=dict.fromkeys("abcdefg", "classification"))
    results.scores["error"] = results.scores["accuracy"]
    results.metrics["error"] = False
    assert "close is, head to head, significantly worse than good (p = 0.031)" in results.verdict(control="close")
    assert "needs 12" in results.verdict(control="close", alpha=0.001)
    assert results.verdict(metric="error").startswith("poor ranks best by error")
    for question, message in [({"control": "?"}, "not among"), ({"metric": "?"}, "scoring"), ({"alpha": 5}, "between")]:
        with pytest.raises(ValueError, match=message):
            results.verdict(**question)


def test_a_papers_table_has_deviations_one_best_and_a_footer():
    results = made_up(tasks=dict.fromkeys("xyz", "classification"))
    table = exhibits(results)["means-1-accuracy"]
    assert table.cells.loc["x", "good"] == f"0.900 ± {stats.tstd(np.linspace(-0.03, 0.03, 10)):.3f}"
    assert table.marks.loc["x"].to_dict() == {"good": "best", "close": "tied", "poor": ""}
    assert table.cells.iloc[-2:].to_numpy().tolist() == [["0.900", "0.898", "0.700"], ["1.00", "2.00", "3.00"]]


def test_a_second_export_leaves_nothing_stale_and_nothing_lost(tmp_path):
    made_up(tasks=dict.fromkeys("xy", "classification")).export(tmp_path)
    (tmp_path / "bayesian.tex").write_text("edited")
    (tmp_path / "times.csv").write_text("mine")
    with pytest.raises(FileExistsError, match=r"times\.csv"):
        made_up({"a": 0.9}).export(tmp_path)
    (tmp_path / "times.csv").unlink()
    made_up({"a": 0.9}).export(tmp_path)
    assert [file.name for file in tmp_path.glob("[bp]*")] == ["bayesian.tex"]


@pytest.mark.parametrize(("name", "content"), [("data.csv", b"x,y\n"), ("folds.html", b"SQLite format 3\0")])
def test_a_report_replaces_only_a_page(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(FileExistsError, match="left as it is"):
        made_up({"a": 0.9}).report(tmp_path / name)
    assert (tmp_path / name).read_bytes() == content


def test_a_failed_write_changes_no_file(tmp_path, monkeypatch):
    def contents():
        return {file.name: file.read_bytes() for file in tmp_path.iterdir()}

    def full_disk(draft):
        if draft.name.endswith(("settings.csv", ".html")):
            raise OSError(28, "No space left on device")

    made_up({"a": 0.9}).report(made_up({"a": 0.9}).export(tmp_path) / "a.html")
    before, newer = contents(), made_up({"b": 0.5})
    monkeypatch.setattr(os, "fsync", full_disk)
    for write, place in [(newer.export, tmp_path), (newer.report, tmp_path / "a.html")]:
        with pytest.raises(OSError, match="No space"):
            write(place)
    assert contents() == before
