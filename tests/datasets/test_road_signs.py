import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from sklearn_ece285.datasets import make_road_signs


def test_a_seed_fixes_the_drawing():
    first, again, other = (make_road_signs(6, random_state=seed).images for seed in (0, 0, 1))
    assert_array_equal(first, again)
    assert (first != other).any()


def test_labels_describe_the_pictures_and_groups_keep_one_label():
    signs = make_road_signs(480, n_classes=8, frames_per_sign=3, size=(16, 20), random_state=0)
    assert signs.images.shape == (480, 16, 20, 3)
    assert np.bincount(signs.target).tolist() == [60] * 8
    assert len(set(zip(signs.groups, signs.target, strict=True))) == 160
    X = scale(signs.images.reshape(480, -1).astype(float), axis=1)
    split = {"groups": signs.groups, "cv": GroupKFold(3)}
    assert cross_val_score(KNeighborsClassifier(1), X, signs.target, **split).mean() > 0.8


def test_signs_grow_as_they_come_nearer():
    sides = [len(it) for it in make_road_signs(5, size=None, random_state=0).images]
    assert 20 <= sides[0] < sides[2] < sides[4] <= 64


@pytest.mark.parametrize("bad", [{"n_classes": 9}, {"size": (3, 0)}, {"n_samples": 0}])
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        make_road_signs(**bad)
