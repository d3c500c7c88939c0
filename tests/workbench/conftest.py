import pytest
from bench import Bench


@pytest.fixture
def open_bench(tmp_path):
    """Start a workbench in the test's folder, on the files that are given."""
    started = []

    def start(*paths, folder=tmp_path):
        started.append(Bench(folder, *paths))
        return started[-1]

    yield start
    for each in started:
        each.close()
