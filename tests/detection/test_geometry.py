"""Boxes, crops, the shared scan and the training targets, each against a plainer computation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyClassifier

from sklearn_ece285._boxes import around, centres, overlaps, sides, suppress
from sklearn_ece285.neural_network._detection import _search
from sklearn_ece285.neural_network._detection._examples import Examples
from sklearn_ece285.neural_network._detection._scene import Scene
from sklearn_ece285.neural_network._detection._windows import CONTEXT, Windows, examine, refined

seeds = pytest.mark.parametrize("seed", range(5))


def random_boxes(count, rng):
    corners = rng.integers(0, 40, (count, 2))
    return np.c_[corners, corners + rng.integers(1, 20, (count, 2))]


@seeds
def test_overlaps_count_pixels(seed):
    boxes = random_boxes(12, np.random.default_rng(seed))
    masks = np.zeros((12, 60, 60))
    for mask, (left, top, right, bottom) in zip(masks, boxes, strict=True):
        mask[top:bottom, left:right] = 1
    shared, areas = np.einsum("aij,bij->ab", masks, masks), masks.sum((1, 2))
    assert_allclose(overlaps(boxes, boxes), shared / (areas + areas[:, None] - shared))
    assert_allclose(
        overlaps(boxes, boxes, of_smaller=True), shared / np.minimum.outer(areas, areas)
    )


@seeds
def test_suppression_is_greedy(seed):
    rng = np.random.default_rng(seed)
    boxes, scores, kept = random_boxes(400, rng), rng.random(400), []
    shares = overlaps(boxes, boxes)
    for k in np.argsort(-scores):
        if not (shares[k, kept] > 0.3).any():
            kept.append(k)
    assert_array_equal(suppress(boxes, scores, 0.3, 400), kept)
    assert_array_equal(suppress(boxes, scores, 0.3, 7), kept[:7])


@seeds
def test_a_crop_of_a_ramp_reads_its_own_coordinates(seed):
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:201, :255]
    scene = Scene(0, np.dstack([x, y, x * 0]).astype(np.uint8))
    boxes = around(rng.uniform(90, 110, (8, 2)), rng.uniform(4, 140, (8, 1)) * [1.2, 1])
    crops = scene.crops(boxes, (10, 12))
    across = boxes[:, :1] + sides(boxes)[:, :1] * (np.arange(12) + 0.5) / 12 - 0.5
    down = boxes[:, 1:2] + sides(boxes)[:, 1:] * (np.arange(10) + 0.5) / 10 - 0.5
    # Each halving rounds to whole grey levels.
    assert_allclose(crops[:, 3, :, 0], across, atol=0.6)
    assert_allclose(crops[:, :, 5, 1], down, atol=0.6)


def test_a_reduced_crop_averages_fine_stripes():
    scene = Scene(0, np.tile(np.uint8([0, 200]), (256, 128)))
    assert_allclose(scene.crops(np.array([[10.3, 10, 230, 230]]), (20, 20)), 100, atol=1)


def test_the_shared_scan_equals_each_window_by_itself(small, scenes, unseen, monkeypatch):
    detector = small(steps=20, mining_rounds=0, classifier=DummyClassifier())
    detector.fit(scenes.images[:4], scenes.boxes[:4])
    monkeypatch.setattr(_search, "_TILE_WINDOWS", 9)
    scene = Scene(0, unseen.images[0])
    windows, boxes = _search.slide(detector._scanner, scene, (20, 70), -np.inf)
    assert len(np.unique(windows, axis=0)) == len(windows) > 1000
    assert_allclose(boxes, examine(detector._scanner, scene, windows), atol=0.02)
    signs = around(
        np.random.default_rng(0).uniform(35, 76, (200, 2)), np.linspace(20, 70, 200)[:, None]
    )
    assert overlaps(signs, windows).max(1).min() > 0.55


@pytest.mark.parametrize("fitted", [False, True])
def test_targets_say_where_the_sign_is_in_each_view(fitted):
    pixels, box = np.zeros((200, 200)), np.array([[70, 85, 130, 125, 0.0]])
    pixels[85:125, 70:130] = 1
    layout, scene = Windows((1, 1, 1), 1, False), Scene(0, pixels)
    examples = Examples(layout, fitted=fitted)
    examples.add_signs(scene, box)
    examples.add_others(scene, np.array([[0, 0, 30, 30.0]]))
    images, targets = examples.lesson(1).batch(np.r_[[0] * 60, 1], np.random.default_rng(0), False)
    assert_array_equal(targets[:, 0, 0, 0], [1] * 60 + [0])
    window = around(np.full((60, 2), layout.side / 2), layout.side / CONTEXT)
    said = refined(window, targets[:60, 0, 0])
    whole = (said[:, :4].min(1) > 2) & (said[:, :4].max(1) < layout.side - 2)
    assert whole.sum() > 10
    mass, places = images[:60, ..., 0][whole] / 255, np.arange(layout.side) + 0.5
    for axis, profile in enumerate([mass.sum(1), mass.sum(2)]):
        middle = profile @ places / profile.sum(1)
        variance = profile @ places**2 / profile.sum(1) - middle**2
        assert_allclose(middle, centres(said)[whole, axis], atol=0.3)
        assert_allclose(np.sqrt(12 * variance), sides(said)[whole, axis], rtol=0.04)
