import pytest
from bench import Bench
from jinja2 import FileSystemBytecodeCache


@pytest.fixture(scope="session")
def compiled_templates(tmp_path_factory):
    return FileSystemBytecodeCache(tmp_path_factory.mktemp("templates"))


@pytest.fixture
def open_bench(tmp_path, compiled_templates):
    """Start a workbench in the test's folder, on the files that are given."""
    started = []

    def start(*paths, folder=tmp_path):
        started.append(Bench(folder, *paths))
        started[-1].client.application.jinja_env.bytecode_cache = compiled_templates
        return started[-1]

    yield start
    for each in started:
        each.close()
