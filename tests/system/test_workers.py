import multiprocessing
import os
import time

import pytest

from agogic.errors import AgogicError
from agogic.system import workers
from support import jobs


@pytest.fixture(autouse=True, params=sorted({workers.START_METHOD, "spawn"}))
def _start_method(request, monkeypatch):
    monkeypatch.setattr(workers, "START_METHOD", request.param)


def test_results_come_in_order_from_several_processes():
    with workers.in_workers(jobs.nap, [0.3, 0.0, 0.1, 0.0], 2) as results:
        naps_s, processes = zip(*results, strict=True)
    assert (naps_s, len(set(processes) - {os.getpid()})) == ((0.3, 0.0, 0.1, 0.0), 2)


def test_leaving_early_stops_the_workers_and_their_writing(tmp_path):
    with workers.in_workers(jobs.write_for_ever, [None, tmp_path / "a"], 2) as results:
        next(results)
        while not os.listdir(tmp_path):
            time.sleep(0.01)
    assert (os.listdir(tmp_path), multiprocessing.active_children()) == ([], [])


def test_a_worker_that_dies_is_an_error_and_not_a_wait():
    with pytest.raises(AgogicError, match="--jobs 1"), workers.in_workers(os._exit, [1, 1], 2) as results:
        next(results)
