from hypothesis import given, settings
from hypothesis import strategies as st

from valcard.launch.packing import Packing, Task

TASKS = st.lists(st.tuples(st.integers(1, 300), st.floats(1e-4, 50)), max_size=6)


def cells(tasks):
    return sorted((task.key, number) for task in tasks for number in range(task.start, task.stop))


@settings(derandomize=True, deadline=None)
@given(TASKS, TASKS, st.integers(1, 16), st.booleans(), st.none() | st.floats(0.01, 1e4))
def test_every_cell_is_in_exactly_one_job(sampled, others, cores, cluster, seconds):
    sampled = [Task(f"s{at}", 3, 3 + count, cost) for at, (count, cost) in enumerate(sampled)]
    others = [Task(f"o{at}", 1, 1 + count, cost) for at, (count, cost) in enumerate(others)]
    jobs = Packing(cores, cluster, seconds).jobs(sampled, others)
    assert cells(task for job in jobs for task in job) == cells(sampled + others)
    assert all(jobs)


def lengths(packing, sampled, others):
    return [round(sum(task.seconds for task in job)) for job in packing.jobs(sampled, others)]


def test_a_sampled_cell_has_its_own_job_unless_packed():
    sampled = [Task("a", 1, 61, 1.0)]
    assert lengths(Packing(2), sampled, []) == [1] * 60
    assert lengths(Packing(2, job_seconds=20), sampled, []) == [20] * 3


def test_quick_cells_keep_every_core_equally_busy():
    assert lengths(Packing(2), [], [Task("a", 1, 1001, 0.002), Task("b", 1, 1001, 0.004)]) == [3, 3]


def test_a_cluster_job_does_minutes_of_work():
    assert lengths(Packing(cluster=True), [Task("a", 1, 151, 8.0)], []) == [304, 296, 304, 296]
