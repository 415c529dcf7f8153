from pathlib import Path

import pytest

from noisebench.cli.submissions import submit
from noisebench.errors import UserError
from noisebench.results.aggregate import benchmark_folder, read_benchmark
from noisebench.suite.loading import load_suites
from tests.data.helpers import class_files, split_files
from tests.in_process import run_in_process
from tests.standins import write_files
from tests.submissions.support import faults_of

GRID = """
matrix: {dataset: [cifar10, sets/own.tar.gz], model: [resnet18.tv_in1k, 'nets.py:tiny']}
methods: [dropout]
"""


def load(text, name="grid.yaml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return {file.name: file for file in load_suites(name)}


def test_each_combination_is_a_benchmark():
    cells = {name: (file.suite.dataset, file.suite.model) for name, file in load(GRID).items()}
    assert cells == {
        "grid-cifar10-resnet18.tv_in1k": ("cifar10", "resnet18.tv_in1k"),
        "grid-cifar10-nets_tiny": ("cifar10", "nets.py:tiny"),
        "grid-own-resnet18.tv_in1k": ("sets/own.tar.gz", "resnet18.tv_in1k"),
        "grid-own-nets_tiny": ("sets/own.tar.gz", "nets.py:tiny"),
    }


def test_a_value_and_an_axis_replace_each_other_and_paths_start_where_they_were_given():
    load(GRID, "base/grid.yaml")
    files = load("extends: base/grid.yaml\ndataset: digits", "one.yaml")
    assert list(files) == ["one-resnet18.tv_in1k", "one-nets_tiny"]
    assert files["one-nets_tiny"].model_file == Path("base/nets.py").absolute()
    assert list(load("extends: one\nmodel: small_resnet", "plain.yaml")) == ["plain"]
    assert list(load("extends: plain\nmatrix: {dataset: [a, b]}")) == ["grid-a", "grid-b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GRID + "dataset: digits", "`dataset` both by itself and in `matrix`"),
        (GRID.replace("cifar10", "old/own.zip"), "would both be named 'own-resnet18"),
        (GRID.replace("model:", "models:"), "unknown key 'models'. Did you mean 'model'"),
        ("matrix: {dataset: []}\nmethods: [none]", "list values under"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(UserError, match=message):
        load(text)


def test_a_matrix_with_label_noise_runs_and_each_cell_verifies():
    write_files(Path("a"), split_files())
    write_files(Path("b.zip"), class_files("", 10))
    text = "matrix: {dataset: [a, b.zip]}\nrecipe: {steps: 2}\nseeds: [0]\nmethods: [none]\n"
    load(text + "label_noise: 0.2")
    run_in_process("grid", Path("results"))
    stored = read_benchmark(benchmark_folder(Path("results"), "grid-b"))
    assert (stored.matrix, stored.matrix_cell, stored.label_noise) == (
        "grid",
        {"dataset": "b"},
        0.2,
    )

    submit("grid", author="A. Author")
    assert faults_of("grid-a.noisebench.zip", "grid") == {}
    load(text)
    assert "label_noise is 0.2" in faults_of("grid-b.noisebench.zip", "grid")["data"]
