import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold

from earmark.pipeline.folds import crossing, linked_groups, same_value_pairs, stratified_folds


@given(groups=st.lists(st.integers(0, 25), min_size=2, max_size=80), count=st.integers(2, 10), seed=st.integers(0, 99))
def test_groups_stay_whole_and_no_fold_is_empty(groups, count, seed):
    groups = np.array(groups)
    truth = np.random.default_rng(seed).integers(-1, 2, (len(groups), 4), dtype=np.int8)
    folds = stratified_folds(truth, groups, count, seed)
    assert all(len(set(folds[groups == group])) == 1 for group in groups)
    assert set(folds) == set(range(min(count, len(set(groups)))))
    np.testing.assert_array_equal(folds, stratified_folds(truth, groups, count, seed))


def test_rare_tags_reach_more_folds_than_by_scikit_learns_group_folds():
    random = np.random.default_rng(0)
    truth = (random.random((500, 50)) < np.geomspace(0.025, 0.4, 50)).astype(np.int8)
    groups = random.integers(0, 400, 500)
    folds = stratified_folds(truth, groups, 10, 0)
    ours = sum((truth[folds == fold].sum(axis=0) == 0).sum() for fold in range(10))
    theirs = sum((truth[test].sum(axis=0) == 0).sum() for _, test in GroupKFold(10).split(truth, groups=groups))
    assert ours < theirs / 2
    assert np.ptp(np.bincount(folds)) <= 8
    assert (folds != stratified_folds(truth, groups, 10, 1)).any()


def test_links_chain_and_empty_values_link_nothing():
    groups = linked_groups(5, same_value_pairs(["a", "a", "", "", "b"]), np.array([[1, 4]]))
    assert groups.tolist() == [0, 0, 1, 2, 0]
    assert crossing(groups, np.array([0, 0, 0, 1, 1])).tolist() == [0]
