from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from cluster import Cluster
from machine import Postgres


@pytest.fixture
def postgres():
    # Not under pytest's own folder, which only its owner may enter.
    with TemporaryDirectory() as directory, Postgres(Path(directory)) as server:
        yield server


@pytest.fixture
def cluster(tmp_path, postgres):
    with Cluster(tmp_path, postgres.url) as started:
        yield started.ready()
