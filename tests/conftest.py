import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from noisebench.files import lock

# Tests run in parallel, a core each, and bit-for-bit comparisons need equal thread counts.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Every test works in an empty folder, with an empty cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NOISEBENCH_CACHE", raising=False)
    # Streamlit leaves its page there, which a spawned process would then try to run.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture(scope="session")
def real_data():
    """Subsets of public data sets that may not be redistributed (see docs/testing.md)."""
    if not (folder := os.environ.get("NOISEBENCH_TEST_DATA")):
        pytest.skip("NOISEBENCH_TEST_DATA is not set")
    return Path(folder)


def pytest_configure(config):
    """Other tests fork and expect a CPU, so those on a GPU get processes of their own."""
    if not config.option.markexpr.startswith("gpu"):
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


def pytest_collection_modifyitems(items):
    """Tests that start whole workflows go first, so that no worker is left alone with them."""
    items.sort(key=lambda item: item.path.parent.name not in ("workflow", "resilience", "gpu"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("no CUDA device; only `-m gpu` looks for one")


TINY = """
extends: tour
subset: {per_class: {train: 60, test: 20}}
recipe: {epochs: 3, batch_size: 32}
seeds: [0, 1]
methods:
  - {name: gch, strengths: [0.1, 1], stages: [mid, late]}
  - {name: linear_transform, active: both}
corruptions: {names: [gaussian_noise, fog], severities: [1, 5]}
include: [tiny_adaptation]
"""
TINY_ADAPTATION = """
dataset: digits
subset: {per_class: {mnist: 20, optdigits: 20}}
recipe: {steps: 20, batch_size: 32}
seeds: [0, 1]
methods: [dropout]
adaptation: {algorithms: [source_only, bnm], tasks: [[mnist, optdigits]]}
"""


@pytest.fixture(scope="session")
def tiny_results(tmp_path_factory):
    """Real results of two small benchmarks, made once for all workers. Do not write to them."""
    from tests.in_process import run_in_process

    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "tiny"
    with lock(folder), pytest.MonkeyPatch.context() as patch:
        folder.mkdir(exist_ok=True)
        patch.chdir(folder)
        patch.delenv("NOISEBENCH_CACHE", raising=False)
        if not Path("finished").exists():
            Path("tiny.yaml").write_text(TINY)
            Path("tiny_adaptation.yaml").write_text(TINY_ADAPTATION)
            run_in_process("tiny", folder / "results")
            Path("finished").touch()
    return folder / "results"


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    """Made-up results that show every mark and every kind of table."""
    from tests.synthetic import build_demo

    folder = tmp_path_factory.mktemp("demo")
    build_demo(folder)
    return folder
