import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_curve

from sklearn_ece285.metrics import average_precisions, mean_average_precision

A, B, C = [0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10]


def test_a_case_worked_out_on_paper():
    true = [[[*A, 1], [*B, 1]], [], [[*C, 1], [*A, 2]]]
    found = [
        [[*A, 1, 0.9], [*A, 1, 0.8], [*B, 1, 0.6]],  # right, a repeat, right
        [[*A, 1, 0.7]],  # in the wrong scene
        [[*C, 2, 0.95], [*B, 3, 1]],  # the wrong class, and one that is nowhere
    ]
    assert average_precisions(true, found) == pytest.approx({1: (1 + 2 / 4) / 3, 2: 0})
    assert mean_average_precision(true, found) == pytest.approx(0.25)
    together = average_precisions(true, found, categories={"both": {1, 2}, "absent": [9]})
    assert together == pytest.approx({"both": (1 + 1 + 3 / 5) / 4})


def test_a_table_is_read_by_its_headings():
    true = [pd.DataFrame({"class": [1], "xmin": [20], "xmax": [30], "ymin": [0], "ymax": [10]})]
    assert average_precisions(true, [[[*B, 1, 0.5]]], categories={"stop": 1}) == {"stop": 1}


def test_the_overlap_must_be_reached():
    true, half = [[[*A, 0]]], [[[0, 0, 10, 20, 0, 1]]]
    assert mean_average_precision(true, half) == 1
    assert mean_average_precision(true, half, min_overlap=0.51) == 0
    assert mean_average_precision(true, [[]]) == 0


@pytest.mark.parametrize("seed", range(10))
def test_it_is_the_area_under_scikit_learns_curve(seed):
    rng = np.random.default_rng(seed)
    right, scores, missed = rng.random(40) < 0.5, rng.integers(12, size=40) / 12, 3
    true = [[[*A, 0]] * int(it) for it in right] + [[[*A, 0]]] * missed
    found = [[[*A, 0, it]] for it in scores] + [[]] * missed
    precision, recall, _ = precision_recall_curve(right, scores)
    area = -np.diff(recall) @ np.maximum.accumulate(precision[:-1])
    assert mean_average_precision(true, found) == pytest.approx(
        area * right.sum() / (right.sum() + missed)
    )


@pytest.mark.parametrize(
    ("true", "found", "message"),
    [
        ([[]], [[]], "at least one true box"),
        ([[]], [[], []], "1 scenes, but y_pred has 2"),
        ([[[*A, 0]]], [[[*A, 0]]], "scene 0 of y_pred must be rows of 6"),
    ],
)
def test_bad_input_is_named(true, found, message):
    with pytest.raises(ValueError, match=message):
        mean_average_precision(true, found)
