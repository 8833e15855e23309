"""Ordinary faults and quirks of real tables, each of which once made a forest silently wrong."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest

import rotobl
from rotobl import baselines, generators
from rotobl.inputs import Encoder


@pytest.fixture(params=["Oblique", "Rotation", "Auto"])
def family(request):
    return request.param


@pytest.fixture
def regressor(family):
    return getattr(rotobl, f"{family}ForestRegressor")(25, random_state=0)


@pytest.fixture
def classifier(family):
    return getattr(rotobl, f"{family}ForestClassifier")(25, random_state=0)


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def later_score(model, X, y, n_train):
    "The score on the rows that follow the first `n_train`."
    return model.fit(X[:n_train], y[:n_train]).score(X[n_train:], y[n_train:])


@pytest.mark.parametrize(("copies", "jitter"), [(2, 0), (4, 0.02)])
def test_undeclared_replicates_do_not_lure_the_model_into_fitting_noise(regressor, rng, copies, jitter):
    hidden = rng.normal(size=(500, 3))
    X = hidden @ rng.normal(size=(3, 110)) + rng.normal(size=(500, 110))
    y = hidden[:, 0] + 0.6 * rng.normal(size=500)
    once = later_score(regressor, X, y, 100)
    rows = np.tile(np.arange(100), copies)
    regressor.fit(rng.normal(X[rows], jitter), y[rows])
    assert regressor.score(X[100:], y[100:]) > once - 0.1


def parcels(rng):
    "The target is the small difference of two columns, and other columns nearly repeat them."
    gross, packing = rng.uniform(20, 60, 600), rng.normal(5, 0.5, 600)
    jitter = partial(rng.normal, scale=0.02)
    X = pd.DataFrame({"gross": gross, "net": gross - packing, "pounds": jitter(2.2 * gross), "fee": jitter(gross + 3)})
    return X.assign(seal=rng.normal(packing, 0.3)), packing


def test_a_blank_column_is_made_up_from_those_that_repeat_it(regressor, rng):
    X, y = parcels(rng)
    assert regressor.fit(X[:400], y[:400]).score(X[400:].assign(gross=np.nan), y[400:]) > 0.6


def test_a_column_in_the_wrong_unit_gives_no_wild_prediction(regressor, rng):
    X, y = parcels(rng)
    predicted = regressor.fit(X[:400], y[:400]).predict(X[400:].assign(gross=10 * X["gross"]))
    assert abs(predicted - y.mean()).max() < np.ptp(y)


def test_a_slipped_decimal_point_in_one_target_spoils_little(regressor, rng):
    X = rng.normal(size=(500, 6))
    y = 30 + X @ [4, -3, 2, 0, 0, 0] + rng.normal(0, 0.4, 500)
    slipped = np.where(np.arange(140) == 11, 10, 1) * y[:140]
    clean, spoiled = (abs(regressor.fit(X[:140], target).predict(X[140:]) - y[140:]) for target in (y[:140], slipped))
    assert np.median(spoiled) < 2 * np.median(clean)


@pytest.mark.parametrize("side", [1, -1])
def test_a_trend_never_turns_back_beyond_the_training_range(regressor, rng, side):
    hours = np.linspace(-50, 50, 200)
    regressor.fit(hours[:, None], rng.normal(3 * hours))
    onward = side * regressor.predict(side * np.geomspace(50, 1e9, 60)[:, None])
    assert onward.min() > 135 and np.diff(onward).min() > -10


def test_a_line_through_a_skewed_column_stays_a_line(regressor, rng):
    X = np.c_[rng.lognormal(0, 1.8, 1000), rng.normal(size=(1000, 3))]
    y = rng.normal(2 * X[:, 0])
    new = np.flatnonzero(X[500:, 0] < np.quantile(X[:500, 0], 0.995)) + 500
    assert abs(regressor.fit(X[:500], y[:500]).predict(X[new]) - y[new]).mean() < 2


@pytest.mark.parametrize("sign", [1, -1])
def test_a_target_of_one_sign_keeps_it(regressor, rng, sign):
    X = rng.normal(size=(800, 5))
    y = sign * np.exp(X[:, 0] + X[:, 1])
    assert (sign * regressor.fit(X[:300], y[:300]).predict(2 * X[300:])).min() >= 0


def test_trace_amounts_are_told_apart_in_columns_that_span_many_powers_of_ten(classifier, rng):
    powers = rng.uniform(-4, 2, (1000, 5))
    assert later_score(classifier, 10**powers, (powers[:, 0] < -3) != (powers[:, 1] < -3), 500) > 0.88


def test_a_tall_peak_in_a_few_spectra_is_not_erased_as_wild(classifier, rng):
    X = np.array(generators.spectra(400, 60, drift=0.02, random_state=1)[0])
    tainted = np.arange(400) % 9 == 0
    X[:, 41] += tainted * rng.normal(200, 20, 400)
    assert classifier.fit(X[:200], tainted[:200]).predict(X[200:][tainted[200:]]).mean() > 0.9


def shops(rng, n):
    number = rng.integers(45, size=n)
    return pd.DataFrame({"shop": [f"shop {k}" for k in number], "price": rng.normal(size=n)}), number % 2 == 1


def test_each_of_many_levels_can_reverse_the_effect_of_a_number(classifier, rng):
    X, is_odd = shops(rng, 3500)
    assert later_score(classifier, X, is_odd == (X["price"] > 0), 3000) > 0.9


@pytest.mark.parametrize("method", ["knn", "cart"])
def test_the_encoder_and_the_papers_rivals_keep_many_levels_apart(method, rng):
    X, is_odd = shops(rng, 1200)
    assert len(np.unique(Encoder().fit_transform(X[["shop"]]), axis=0)) == 45
    assert later_score(baselines.menze_methods()[method], X, is_odd, 900) > 0.9


def test_neither_a_text_column_nor_a_shift_of_the_columns_hides_a_rule(classifier, rng):
    X = rng.uniform(size=(900, 120))
    X[:, 5::12] = rng.normal(rng.normal(size=(900, 1)), 0.3, (900, 10))
    y = (X[:, 1] < 0.3) | (X[:, 2] > 0.5) & (X[:, 3] > 0.4)
    tables = X, np.roll(X, 1, axis=1), pd.DataFrame(X).add_prefix("c").assign(lab="east")
    scores = [later_score(classifier, table, y, 400) for table in tables]
    assert min(scores) > 0.8 and np.ptp(scores) < 0.06


@pytest.mark.parametrize("family", ["Oblique", "Auto"])
def test_the_line_learns_from_every_row_of_a_long_and_wide_table(regressor, rng):
    X = rng.standard_normal((2400, 1200), np.float32)
    y = rng.normal(X.sum(axis=1), 4)
    assert later_score(regressor.set_params(n_estimators=5), X, y, 2000) > 0.8


@pytest.mark.parametrize(("weight", "gain"), [("balanced", 0.05), ({True: 1000}, 0.25)])
def test_a_heavier_rare_class_is_found_more_often(classifier, rng, weight, gain):
    y = np.arange(500) % 12 == 0
    X, rare = rng.normal(0.6 * y[:, None], size=(500, 6)), rng.normal(0.6, size=(400, 6))
    plain = classifier.fit(X, y).predict(rare).mean()
    assert classifier.set_params(class_weight=weight).fit(X, y).predict(rare).mean() > plain + gain


def test_the_out_of_bag_score_weighs_its_rows(classifier, family, rng):
    y = np.arange(240) % 2
    is_trusted = np.arange(240) < 120
    X = rng.normal(5 * (y * is_trusted)[:, None], size=(240, 3))
    if family != "Auto":
        classifier.set_params(bootstrap=True, oob_score=True)
    assert classifier.fit(X, y, np.where(is_trusted, 1, 1e-5)).oob_score_ > 0.95


@pytest.mark.parametrize(
    "write",
    [
        lambda days: (pd.Timestamp("2021") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d"),
        lambda days: [f"{37 * day:,}" for day in days],
    ],
    ids=["dates", "thousands"],
)
def test_text_that_plainly_holds_dates_or_numbers_is_read_as_such(regressor, rng, write):
    days = rng.permutation(600)
    X = pd.DataFrame({"text": write(days), "other": rng.normal(size=600)})
    assert later_score(regressor, X, rng.normal(days, 40), 400) > 0.8


@pytest.mark.parametrize("effect", [lambda d: 3.0 * (d.day_of_week == 0), lambda d: 2 * np.sin(d.day_of_year / 58.1)])
def test_weekdays_and_seasons_are_foreseen_in_a_later_year(regressor, rng, effect):
    days = pd.date_range("2015-03-01", "2019-02-28")
    assert later_score(regressor, pd.DataFrame({"day": days}), rng.normal(effect(days), 0.3), 3 * 365) > 0.7


def test_a_saved_model_forgets_the_names_in_a_column_that_it_cannot_use(classifier, rng, tmp_path):
    X = pd.DataFrame({"patient": [f"Surname{k}" for k in range(150)], "dose": rng.normal(size=150)})
    rotobl.save(classifier.fit(X, X["dose"] > 0), tmp_path / "model")
    loaded = rotobl.load(tmp_path / "model")
    assert loaded.score(X, X["dose"] > 0) > 0.95
    assert b"Surname" not in pickle.dumps(loaded) and "Surname".encode("utf-32-le") not in pickle.dumps(loaded)


def test_events_and_times_are_not_taken_for_classes_or_values(classifier, regressor):
    for model in classifier, regressor:
        with pytest.raises(ValueError, match="survival"):
            model.fit(*generators.survival(50, random_state=0))
