"""A laboratory's day on the command line: fit, validate, predict and transfer."""

import hashlib
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline

from rotobl import compare, generators, load
from rotobl.__main__ import main
from rotobl.baselines import PLSClassifier

X, AMOUNT = generators.spectra(160, 50, drift=0.05, noise=0.002, regression=True, random_state=0)
X = X.reset_index(drop=True)
FAT = pd.Series(5 + 20 * AMOUNT).round(2)
TABLE = X.assign(sample=[f"M{k}" for k in range(160)], fat=FAT, water=80 - FAT, grade=np.where(FAT > 15, "07", "12"))
SECOND = TABLE.assign(**(X * np.linspace(1.1, 0.9, 50) + 0.05 * np.sin(np.arange(50) / 3)))
QUICK = "--method pls --folds 3"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(words, status=0, **tables):
        for name, table in tables.items():
            table.to_csv(f"{name}.csv", index=False)
        assert main(words.split()) == status, capsys.readouterr().err
        out, err = capsys.readouterr()
        if words.startswith("predict") and not status:
            return pd.read_csv(io.StringIO(out), skip_blank_lines=False)
        return out + err

    monkeypatch.chdir(tmp_path)
    TABLE[:60].to_csv("train.csv", index=False)
    TABLE[80:].to_csv("test.csv", index=False)
    return run


def rmse(predicted, truth=FAT[80:]):
    return np.sqrt(np.mean((np.asarray(predicted) - np.asarray(truth)) ** 2))


def write_scans(folder, spectra):
    Path(folder).mkdir()
    for name, spectrum in spectra.iterrows():
        spectrum.to_csv(f"{folder}/{name}.csv", header=False)


def test_fit_shows_its_figures_beside_pls_and_names_a_slip(run):
    slipped = TABLE[:60].assign(fat=FAT.mask(FAT.index == 17, 10 * FAT))
    said = run("fit train.csv --target fat --trees 5 --folds 3 --out m --report m.html", train=slipped)
    assert re.search(r"RMSECV.*RPD.*\nfat, this model .*\nfat, PLS ", said)
    assert re.search(r"worst first:\n +M17: .*decimal point", said)
    page = Path("m.html").read_text("utf-8")
    assert "M17" in page and "train.csv" in page and hashlib.sha256(Path("m").read_bytes()).hexdigest() in page


def test_every_preprocessing_option_reaches_the_model(run):
    words = "--region 1100-1400 --region 1600:1900 --despike --baseline poly --scatter emsc --window 5 --join 1700"
    run(f"fit train.csv --target fat {QUICK} {words} --out m")
    step = load("m")["model"].estimator_[0]
    assert step.despike and (step.baseline, step.scatter, step.window_, step.snv) == ("poly", "emsc", 5, False)
    assert list(step.wavelengths_[step.cuts_]) == [1600, 1700] and len(step.channels_) == 32


def test_analytes_with_gaps_are_predicted_and_validated_by_name(run):
    gaps = TABLE[:60].assign(fat=FAT.mask(FAT.index % 2 == 0), water=TABLE.water.mask(FAT.index % 2 == 1))
    run(f"fit train.csv --target fat --target water {QUICK} --out m", train=gaps)
    found = run("predict m test.csv")
    assert rmse(found["fat prediction"]) < 1 and rmse(found["water prediction"], TABLE.water[80:]) < 1
    said = run("validate m test.csv --out rows.csv", test=TABLE[80:].drop(columns="water").rename(columns=str.upper))
    assert float(re.search(r"\nfat +80 +(\S+)", said)[1]) == pytest.approx(rmse(found["fat prediction"]), abs=1e-3)
    assert list(pd.read_csv("rows.csv")["sample"]) == list(TABLE["sample"][80:])


def test_a_test_set_that_trained_the_model_is_called_so(run):
    run(f"fit train.csv --target fat --snv {QUICK} --out m")
    assert "fitted to 60 of these 60 rows" in run("validate m train.csv --report m.html")
    assert "flatter" in Path("m.html").read_text("utf-8") and "flatter" not in run("validate m test.csv")


def test_a_row_without_its_reference_is_left_out_and_named(run):
    said = run(f"fit train.csv --target fat {QUICK} --out m", train=TABLE[:60].assign(fat=FAT.mask(FAT.index == 4)))
    assert "no reference: M4" in said and "59 samples" in said


def test_a_classifier_says_none_of_these_and_is_validated_by_its_own_labels(run):
    run(f"fit train.csv --target grade {QUICK} --out m")
    stranger = X[80:] + 0.2 * np.exp(-0.5 * ((np.arange(50) - 38) / 2) ** 2)
    assert run("predict m new.csv", new=stranger).reason.str.contains("none of the known classes").all()
    assert re.search(r"Recall: 07 \d+% and 12 \d+%", run("validate m test.csv"))


@pytest.mark.parametrize("fault", ["", "ERR", "#N/A", "<0.001", "inf", "0", "1e300"])
@pytest.mark.parametrize("width", [1, 50])
def test_a_broken_spectrum_is_flagged_and_holds_up_no_other(run, fault, width):
    run(f"fit train.csv --target fat --snv {QUICK} --out m")
    whole = run("predict m new.csv", new=TABLE[80:86])
    broken = TABLE[80:86].astype(object)
    broken.iloc[2, 50 - width : 50] = fault
    found = run("predict m new.csv", new=broken)
    assert found.novel[2] and found.reason[2]
    pd.testing.assert_frame_equal(found.drop(2).iloc[:, :4], whole.drop(2).iloc[:, :4])


def test_damaged_files_in_a_batch_keep_their_rows_and_scans_are_averaged(run):
    run(f"fit train.csv --target fat {QUICK} --out m")
    write_scans("batch", X[80:86].set_axis([f"B{k // 2}_{'ab'[k % 2]}" for k in range(6)]))
    whole = run("predict m batch")
    averaged = run("predict m batch --groups sample")
    assert list(averaged["sample"]) == ["B0", "B1", "B2"]
    assert np.allclose(averaged.prediction, whole.prediction.to_numpy().reshape(3, 2).mean(axis=1))
    lines = Path("batch/B0_a.csv").read_text().splitlines()
    for name, content in {"B0_a": lines[:20], "B1_a": [], "B2_a": lines[:-2]}.items():
        Path(f"batch/{name}.csv").write_text("\n".join(content))
    found = run("predict m batch")
    assert list(found.file) == list(whole.file) and found.novel[::2].all() and found.prediction[[0, 2]].isna().all()
    assert np.allclose(found.prediction[1::2], whole.prediction[1::2])


def test_another_grid_is_resampled_and_a_lacking_range_is_refused(run):
    run(f"fit train.csv --target fat {QUICK} --out m")
    axis = np.arange(997, 1985, 5)
    finer = pd.DataFrame(CubicSpline(X.columns.astype(float), X[80:], axis=1)(axis), columns=axis).add_suffix(" nm")
    assert rmse(run("predict m new.csv", new=finer).prediction, run("predict m test.csv").prediction) < 0.05
    assert "lack part of the range" in run("predict m new.csv", 1, new=finer.iloc[:, 40:])


@pytest.mark.parametrize("words", ["", "--master master.csv"])
def test_a_transferred_model_holds_on_the_second_instrument(run, words):
    run(f"fit train.csv --target fat {QUICK} --out m")
    before = run("predict m away.csv", away=SECOND[80:])
    run(f"transfer m standards.csv {words} --out m2", standards=SECOND[60:80], master=TABLE[:80][::-1])
    after = run("predict m2 away.csv")
    assert before.novel.all() and after.novel.mean() < 0.2
    assert rmse(after.prediction) < 0.5 * rmse(before.prediction)
    assert FAT[80:].reset_index(drop=True).between(after.low, after.high).mean() > 0.85


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("validate m bare.csv", "no column 'fat'"),
        ("validate m test.csv --target grade --target fat", "1 target"),
        ("validate m test.csv --out test.csv", "could overwrite"),
        ("transfer m test.csv --out m", "could overwrite"),
        ("transfer m bare.csv --out m2", "--master"),
        ("transfer m bare.csv --master train.csv --out m2", "no names to pair"),
        ("transfer m test.csv --master train.csv --out m2", "No sample has one name"),
        ("fit train.csv --target fat --target grade --task classification --out m2", "quantities"),
        ("fit train.csv --target fat --method pls --trees 5 --out m2", "no trees"),
    ],
)
def test_mistakes_name_their_cause(run, words, cause):
    run(f"fit train.csv --target fat {QUICK} --out m", bare=X[80:])
    assert cause in run(words, 1) and not Path("m2").exists()


def test_names_that_repeat_with_their_references_are_groups(run):
    pairs = TABLE[:60].assign(sample=TABLE["sample"][:30].repeat(2).to_numpy(), fat=FAT[:30].repeat(2).to_numpy())
    assert "in 30 groups" in run(f"fit pairs.csv --target fat {QUICK} --out m", pairs=pairs)
    assert "groups" not in run(f"fit pairs.csv --target water {QUICK} --out m")


def test_undeclared_replicates_do_not_flatter_a_score(run):
    rng = np.random.default_rng(0)
    scans = pd.DataFrame(rng.normal(size=(30, 40)).repeat(3, axis=0) + rng.normal(0, 0.05, (90, 40))).add_prefix("p")
    labels = np.tile(["a", "b"], 15).repeat(3)
    said = run(f"fit noise.csv {QUICK} --out m", noise=scans.assign(y=labels))
    assert "90 rows count as 30 samples" in said
    assert "of 90 samples" in run(f"fit noise.csv {QUICK} --no-groups --out m")
    options = {"folds": 5, "repeats": 1, "progress": False}
    found = compare({"PLS": PLSClassifier(folds=3)}, {"noise": (scans, labels)}, **options)
    ignored = compare({"PLS": PLSClassifier(folds=3)}, {"noise": (scans, labels)}, find_replicates=False, **options)
    assert found.scores.accuracy.mean() < 0.7 < ignored.scores.accuracy.mean()
    assert "30 samples" in found.settings["samples of noise"]
