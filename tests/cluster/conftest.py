import pytest
from distributed import Client, LocalCluster


def start(**options):
    """Return a client of two single-threaded workers on loopback."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50, **options}
    return LocalCluster(n_workers=2, threads_per_worker=1, **options)


@pytest.fixture(scope="package")
def _cluster():
    with start() as cluster:
        yield cluster


@pytest.fixture
def client(_cluster):
    with Client(_cluster) as client:
        client.wait_for_workers(2)
        yield client
