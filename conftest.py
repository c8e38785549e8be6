import os

import pytest

from tests.real_data import DATA

os.environ["MPLBACKEND"] = "agg"


def pytest_configure(config):
    config.addinivalue_line("markers", "real_data: needs the folder that ECE285_DATA names")


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data") and not DATA.is_dir():
        pytest.skip(f"no data folder at {DATA}")
