import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from earmark.evaluation.significance import estimate, fold_values, holm, paired_test

FIRST, SECOND = np.random.default_rng(0).normal([[0.72], [0.69]], 0.03, (2, 10))


def test_the_plain_test_agrees_with_scipy():
    test, expected = paired_test(FIRST - SECOND), stats.ttest_rel(FIRST, SECOND)
    assert (test.t, test.p) == pytest.approx((expected.statistic, expected.pvalue))


def test_the_correction_widens_scipys_test_and_interval_by_nadeau_and_bengios_factor():
    factor = np.sqrt((1 / 10 + 50 / 450) / (1 / 10))
    t = stats.ttest_rel(FIRST, SECOND).statistic / factor
    test = paired_test(FIRST - SECOND)
    assert (test.t_corrected, test.p_corrected) == pytest.approx((t, 2 * stats.t.sf(abs(t), 9)))
    assert estimate(FIRST)[1:] == pytest.approx(stats.t.interval(0.95, 9, FIRST.mean(), stats.sem(FIRST) * factor))


def test_a_left_out_fold_is_no_observation_but_was_still_trained_on():
    test = paired_test(np.append(np.nan, FIRST[1:] - SECOND[1:]))
    assert (test.folds, test.p) == (9, pytest.approx(stats.ttest_rel(FIRST[1:], SECOND[1:]).pvalue))
    assert test.t / test.t_corrected == pytest.approx(np.sqrt(2))


def test_folds_that_agree_exactly_get_the_sign_test_and_no_interval():
    np.testing.assert_array_equal(estimate(np.ones(3)), [1, np.nan, np.nan])
    assert paired_test(np.zeros(10)).p_corrected == 1
    for folds in (2, 10):
        assert paired_test(np.full(folds, 0.5)).p_corrected == pytest.approx(stats.binomtest(folds, folds).pvalue)


def test_one_fold_has_no_test_and_no_interval():
    assert np.isnan(paired_test(np.array([0.3, np.nan])).p_corrected)
    np.testing.assert_array_equal(estimate(np.array([0.8, np.nan])), [0.8, np.nan, np.nan])


def test_holm_adjusts_as_worked_by_hand():
    adjusted = holm(np.array([0.01, 0.04, np.nan, 0.03, 0.005]))
    np.testing.assert_allclose(adjusted, [0.03, 0.06, np.nan, 0.06, 0.02])


@given(arrays(float, st.integers(0, 8), elements=st.floats(0, 1), fill=st.nothing()))
def test_holm_rejects_what_the_stepwise_procedure_rejects(p_values):
    rejected = []
    for step, index in enumerate(np.argsort(p_values)):
        if p_values[index] * (len(p_values) - step) >= 0.3:
            break
        rejected.append(index)
    assert np.flatnonzero(holm(p_values) < 0.3).tolist() == sorted(rejected)


@given(arrays(float, (4, 3), elements=st.floats(0, 1) | st.just(np.nan), fill=st.nothing()))
def test_fold_values_average_to_the_mean_over_folds_then_tags(cells):
    values, masked = fold_values(cells), np.ma.masked_invalid(cells)
    np.testing.assert_array_equal(np.isnan(values), np.isnan(cells).all(axis=1))
    if masked.count():
        assert np.nanmean(values) == pytest.approx(masked.mean(axis=0).mean())
    complete = np.nan_to_num(cells)
    np.testing.assert_allclose(fold_values(complete), complete.mean(axis=1), atol=1e-12)


def test_repeats_of_the_same_folds_add_no_certainty():
    once, thrice = paired_test(FIRST - SECOND), paired_test(np.tile(FIRST - SECOND, 3), repeats=3)
    assert thrice.t_corrected == pytest.approx(once.t_corrected, rel=0.04)
