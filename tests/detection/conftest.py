from functools import partial

import pytest

from sklearn_ece285 import SignCNNClassifier, SignDetector
from sklearn_ece285.datasets import make_road_scenes


@pytest.fixture(scope="session")
def scenes():
    data = make_road_scenes(40, 96, 144, n_classes=3, random_state=0)
    data.images.flags.writeable = False
    return data


@pytest.fixture(scope="session")
def unseen():
    return make_road_scenes(20, 111, 157, n_classes=3, random_state=1)


@pytest.fixture(scope="session")
def small():
    """Most tests share these architectures, so that they are traced once."""
    classifier = SignCNNClassifier((8,), dense_units=(16,), epochs=60)
    return partial(SignDetector, classifier=classifier, filters=(16, 32), random_state=0)


@pytest.fixture(scope="session")
def detector(small, scenes):
    return small(steps=600).fit(scenes.images, scenes.boxes)
