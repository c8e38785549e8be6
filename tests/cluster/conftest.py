import pytest
from distributed import Client, LocalCluster

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
}


@pytest.fixture(scope="package")
def _cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **LOOPBACK) as cluster:
        yield cluster


@pytest.fixture
def client(_cluster):
    with Client(_cluster) as client:
        client.wait_for_workers(2)
        yield client
