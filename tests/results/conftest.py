import itertools

import pytest

from noisebench.results.leaderboard import Leaderboard
from noisebench.results.loading import load_benchmarks
from tests.synthetic import build_results


@pytest.fixture
def load(tmp_path):
    """Build a benchmark in a folder of its own, and read it back."""
    count = itertools.count()

    def load(entries, **options):
        folder = tmp_path / f"results{next(count)}"
        build_results(folder, entries, **options)
        [results] = load_benchmarks([folder])
        return results

    return load


@pytest.fixture(scope="session")
def demo(demo_folder):
    return Leaderboard(*load_benchmarks([demo_folder], ["demo"]))
