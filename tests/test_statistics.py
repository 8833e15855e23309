"""The tests on score tables, against scipy, brute force and hand-computed cases."""

from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from rotobl import statistics as s

RANKERS = [s.average_ranks, s.friedman, s.nemenyi, s.wilcoxon_holm]
tables = arrays(int, st.tuples(st.integers(2, 8), st.integers(3, 5)), elements=st.integers(0, 6), fill=st.nothing())


def noisy(n=20, means=(0.7, 0.8, 0.81, 0.9)):
    return pd.DataFrame(np.random.default_rng(0).normal(means, 0.03, (n, len(means))), columns=[*"abcd"[: len(means)]])


def tidy(**folds):
    return pd.concat(folds, names=["dataset", "fold"]).reset_index().melt(["dataset", "fold"], None, "method", "score")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_the_corrected_test_is_scipys_with_a_wider_error():
    table = noisy(30)
    plain = stats.ttest_rel(table.b, table.c)
    same, wider = (s.corrected_t_test(table.b, table.c, test_train_ratio=ratio) for ratio in (0, 1 / 9))
    assert (same.statistic, same.pvalue) == pytest.approx((plain.statistic, plain.pvalue))
    assert same.confidence_interval(0.9) == pytest.approx(tuple(plain.confidence_interval(0.9)))
    assert wider.statistic == pytest.approx(plain.statistic / np.sqrt(1 + 30 / 9))
    assert wider.confidence_interval(1 - wider.pvalue)[1] == pytest.approx(0, abs=1e-9)


def test_a_constant_difference_is_certain():
    result = s.corrected_t_test([0.1, 0.2, 0.7], [0.2, 0.3, 0.8], test_train_ratio=0.5)
    assert (result.statistic, result.pvalue) == (-np.inf, 0)


@given(tables.filter(lambda table: np.ptp(table, axis=1).any()))
def test_friedman_is_scipys_with_ties(table):
    result, (n, k) = s.friedman(table, higher_is_better=True), table.shape
    chi2, pvalue = stats.friedmanchisquare(*table.T)
    assert (result.statistic, result.pvalue) == pytest.approx((chi2, pvalue), abs=1e-9)
    if chi2 < n * (k - 1) - 1e-9:
        assert result.f_statistic == pytest.approx((n - 1) * chi2 / (n * (k - 1) - chi2), abs=1e-9)


def test_two_agreeing_tables_are_not_certainty():
    assert s.friedman([[1, 2], [1, 2]], higher_is_better=True).f_pvalue == pytest.approx(0.5)


@pytest.mark.parametrize("control", [None, "b"])
def test_wilcoxon_holm_is_scipys_with_a_step_down(control):
    table = noisy()
    pairs = [pair for pair in combinations(table, 2) if control in (None, *pair)]
    raw = sorted((stats.wilcoxon(table[a], table[b]).pvalue, a, b) for a, b in pairs)
    result, floor = s.wilcoxon_holm(table, higher_is_better=True, control=control), 0
    for i, (pvalue, a, b) in enumerate(raw):
        floor = min(1, max(floor, (len(raw) - i) * pvalue))
        assert result.pvalues.loc[a, b] == result.pvalues.loc[b, a] == pytest.approx(floor)
    assert result.pvalues.notna().sum().sum() == 4 + 2 * len(pairs)


def test_nemenyi_rejects_just_past_the_critical_difference():
    result = s.nemenyi(noisy(14), higher_is_better=True)
    assert result.critical_difference == pytest.approx(2.569 * np.sqrt(20 / 84), abs=1e-3)  # Demšar's Table 5a.
    for a, b in combinations("abcd", 2):
        assert result.different.loc[a, b] == (abs(result.ranks[a] - result.ranks[b]) > result.critical_difference)


@pytest.mark.parametrize("function", RANKERS)
def test_direction_is_never_assumed(function):
    with pytest.raises(TypeError, match="higher_is_better"):
        function(noisy())
    with pytest.raises(TypeError, match="True or False"):
        function(noisy(), higher_is_better="False")


@pytest.mark.parametrize(("higher", "best", "worst"), [(True, "d", "a"), (False, "a", "d")])
def test_direction_decides_the_winner(higher, best, worst):
    table, options = noisy(), {"higher_is_better": higher, "test_train_ratio": 1 / 9}
    for test in (s.nemenyi, s.wilcoxon_holm):
        beats = test(table, higher_is_better=higher).beats
        assert beats.index[0] == best and beats.loc[best, worst] and not beats.loc[worst, best]
    standing = s.comparable_to_best(table, **options).table
    assert list(standing.index[standing.comparable]) == [best]
    assert standing["mean"].to_dict() == pytest.approx(table.mean().to_dict())
    assert s.win_draw_loss(tidy(x=table, y=table), "score", **options).table.loc[best, worst] == "2/0/0"


@given(tables, st.sampled_from([1e-20, 1, 1e20]))
def test_round_off_and_units_change_nothing(table, unit):
    rough = table * 0.1 * unit
    rough[:, 0] = table[:, 0] / 10 * unit
    assert s.rank(rough, higher_is_better=True).equals(s.rank(table, higher_is_better=True))
    found, exact = (s.wilcoxon_holm(scores[:6, :2], higher_is_better=True).pvalues for scores in (rough, table))
    assert np.allclose(found, exact)


def test_one_wild_score_does_not_tie_the_others():
    assert s.rank([[0.31, 0.30, 1e15]], higher_is_better=False).iloc[0].tolist() == [2, 1, 3]


@pytest.mark.parametrize("twin", [0.3, 0.1 + 0.2])
def test_identical_methods_draw(twin):
    table = pd.DataFrame({"a": [0.3] * 30, "b": twin})
    overall = s.friedman(table, higher_is_better=True)
    assert (overall.statistic, overall.pvalue, overall.f_pvalue) == (0, 1, 1)
    assert s.corrected_t_test(table.a, table.b, test_train_ratio=0.1).pvalue == 1
    assert s.comparable_to_best(table, test_train_ratio=0.1, higher_is_better=True).table.comparable.all()
    for test in (s.nemenyi, s.wilcoxon_holm):
        result = test(table, higher_is_better=True)
        assert result.pvalues.loc["a", "b"] == 1 and result.groups == [["a", "b"]]


@pytest.mark.parametrize("gap", [np.nan, np.inf])
@pytest.mark.parametrize("function", RANKERS)
def test_a_missing_score_is_named(function, gap):
    table = noisy()
    table.loc[3, "c"] = gap
    with pytest.raises(ValueError, match="'c' on '3' is missing"):
        function(table, higher_is_better=True)


def test_a_missing_fold_is_named():
    with pytest.raises(ValueError, match="'a' on 'wine' is missing"):
        s.win_draw_loss(tidy(wine=noisy())[1:], "score", higher_is_better=True, test_train_ratio=0.1)


@pytest.mark.parametrize("k", [2, 4])
@pytest.mark.parametrize("test", [s.friedman, s.nemenyi, s.wilcoxon_holm])
def test_too_few_tables_is_said_exactly_when_unanimity_cannot_reject(test, k):
    def unanimous(n):
        return test(np.outer(np.arange(1, n + 1), np.arange(k)), higher_is_better=True)

    needed = unanimous(1).tables_needed
    assert "Too few" in str(unanimous(needed - 1))
    assert "beats" in str(unanimous(needed)) or "methods differ" in str(unanimous(needed))
    assert k > 2 or needed == 6  # The sign test's 2 / 2**6.


@given(arrays(bool, (6, 6), fill=st.nothing()))
def test_bars_are_exactly_the_largest_groups(upper):
    different = np.triu(upper, 1) | np.triu(upper, 1).T
    alike = [set(g) for n in range(1, 7) for g in combinations(range(6), n) if not different[np.ix_(g, g)].any()]
    largest = sorted(sorted(group) for group in alike if not any(group < other for other in alike))
    ranks, pvalues = pd.Series(np.arange(1.0, 7)), pd.DataFrame(1.0 - different)
    result = s.PostHoc("test", ranks, pvalues, pvalues > 0, tables=20, tables_needed=9, alpha=0.05)
    assert result.groups == largest
    bars = [line for line in result.plot().lines if line.get_gid() == "group"]
    plt.close()
    assert [list(bar.get_xdata() - 1) for bar in bars] == [group for group in largest if len(group) > 1]
    for bar in bars:
        assert (bar.get_linestyle() == "-") == (np.diff(bar.get_xdata()) == 1).all()


def test_dominance_matches_rows_to_columns_by_name():
    wins = pd.DataFrame({"b": [3, None], "a": [None, 1]}, index=["a", "b"])
    assert s.dominance(wins).dominance.to_dict() == {"a": 2, "b": -2}
    with pytest.raises(ValueError, match="same methods"):
        s.dominance(wins.reset_index(drop=True))


@pytest.mark.parametrize("unit", [1, 0.01])
@pytest.mark.parametrize(
    ("leads", "rope", "expected"),
    [
        ([3, 1, -1, 2, 0, 4, 1, 2], 1, [0.788, 0.212, 0.0]),
        ([1, -2, 0, 1, -1, 2, 1, -3, 0, 1], 1, [0.017, 0.953, 0.029]),
        ([5, -4, 2], 2, [0.348, 0.571, 0.081]),
        ([2, -1, 3, -2, 1, 1], 0, [0.83, 0.0, 0.17]),
    ],
)
def test_the_bayesian_test_is_baycomps(leads, rope, expected, unit):
    """`expected` is from baycomp 1.0.3: `SignedRankTest.probs(leads, zeros, rope, random_state=0)`."""
    b = np.full(len(leads), 80 * unit)
    a = b + np.multiply(leads, unit)
    for pair, higher in [((a, b), True), ((b, a), False)]:
        found = s.bayesian_signed_rank(*pair, rope=rope * unit, higher_is_better=higher)
        assert [found.better, found.equivalent, found.worse] == pytest.approx(expected, abs=0.01)


def test_the_bayesian_test_favours_neither_of_two_twins():
    assert s.bayesian_signed_rank([1, 2], [1, 2], rope=0.1, higher_is_better=True).equivalent == 1
    found = s.bayesian_signed_rank([1, 2], [1, 2], rope=0, higher_is_better=True)
    assert found.better == found.worse == 0.5


@given(tables, st.sampled_from([0.05, 0.3]))
def test_an_interval_leaves_out_zero_just_when_its_pair_is_significant(table, alpha):
    pairs = s.pairwise(table, test_train_ratio=0.1, higher_is_better=True, alpha=alpha)
    assert list(pairs.low > 0) == list(pairs.pvalue <= alpha)
