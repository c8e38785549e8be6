import threading

import pytest
from threadpoolctl import threadpool_limits

from sklearn_ece285._threads import checkpoint, row_blocks, team, thread_count


@pytest.mark.parametrize("limit", [1, 3])
def test_a_team_has_the_threads_of_blas_and_gives_them_back(limit):
    meeting = threading.Barrier(limit, timeout=60)

    def task(number):
        meeting.wait()
        with team() as inner:
            return number, inner.size, thread_count()

    with threadpool_limits(limit):
        with team() as crew:
            assert crew.size == limit
            assert crew.map(task, range(6)) == [(number, 1, 1) for number in range(6)]
        assert thread_count() == limit


def test_a_failure_stops_the_other_tasks():
    started = threading.Event()

    def task(number):
        if number:
            started.wait(60)
            raise KeyError(number)
        started.set()
        while True:
            checkpoint()

    with threadpool_limits(2), team() as crew, pytest.raises(KeyError):
        crew.map(task, range(2))


@pytest.mark.parametrize(("n_rows", "most"), [(0, 5), (1, 0), (10, 3), (100, 100), (101, 100)])
def test_blocks_cover_each_row_once(n_rows, most):
    blocks = [range(n_rows)[block] for block in row_blocks(n_rows, most)]
    assert [row for block in blocks for row in block] == list(range(n_rows))
    assert max(map(len, blocks)) <= max(most, 1)
