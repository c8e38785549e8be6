from functools import partial

import pytest

from sklearn_ece285 import SignCNNClassifier
from sklearn_ece285.datasets import make_road_signs


@pytest.fixture(scope="session")
def signs():
    data = make_road_signs(160, size=12, random_state=0)
    data.images.flags.writeable = False
    return data


@pytest.fixture
def small():
    """Most tests share this architecture, so that it is traced once."""
    return partial(
        SignCNNClassifier,
        filters=(8,),
        dense_units=(16,),
        epochs=4,
        batch_size=32,
        random_state=0,
    )
