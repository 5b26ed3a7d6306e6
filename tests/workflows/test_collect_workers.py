import os

import pytest

from sonictap.workflows.collect_workers import WORKER_DIED, run_locally


def test_a_dead_worker_costs_at_most_the_job_that_keeps_killing_it(tmp_path):
    def work(job):
        mark = tmp_path / job
        if job == "always" or (job == "once" and not mark.exists()):
            mark.touch()
            os._exit(1)
        return job.upper()

    results = dict(run_locally(work, ["once", "a", "always", "b"], 2))
    assert results == {"once": "ONCE", "a": "A", "always": WORKER_DIED, "b": "B"}


def test_an_error_ends_the_run_with_its_own_type():
    with pytest.raises(ZeroDivisionError):
        list(run_locally(lambda job: 1 / job, [1, 0], 1))
