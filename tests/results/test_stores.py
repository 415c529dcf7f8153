"""Damaged stores, and older ones that lack a column."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from noisebench.errors import UserError
from noisebench.results.loading import load_results
from noisebench.results.stores import read_table, write_table
from noisebench.suite.specs import Condition
from tests.synthetic import Entry, build_results, make_split

RESULTS = Path("results")
METRICS = RESULTS / "benchmarks/demo/metrics.arrow"


@pytest.fixture(autouse=True)
def built(own_folder):
    build_results(RESULTS, [Entry()], seeds=(0,))


def zero(path, start, length=512):
    content = bytearray(path.read_bytes())
    content[start : start + length] = bytes(len(content[start : start + length]))
    path.write_bytes(content)


@pytest.mark.parametrize("pattern", ["benchmarks/*/metrics.arrow", "runs/*/predictions/*/*.arrow"])
def test_zeroed_bytes_anywhere_name_the_file_and_never_change_a_value(pattern):
    path = next(RESULTS.glob(pattern))
    content = path.read_bytes()
    for start in range(0, len(content), 97):
        zero(path, start)
        with pytest.raises(UserError, match=f"{re.escape(str(path))}: .* move it .*out of results"):
            read_table(path)
        path.write_bytes(content)


@pytest.mark.parametrize("name", ["metrics.arrow", "benchmark.json"])
def test_a_damaged_store_without_runs_is_to_be_restored(name):
    shutil.rmtree(RESULTS / "runs")
    zero(METRICS.with_name(name), 1000)
    with pytest.raises(UserError, match=rf"{name}: .*\. Restore it from a backup or from git\.$"):
        load_results(RESULTS)


def test_columns_are_read_by_name_and_a_lacking_one_is_filled_from_the_runs():
    whole, table = load_results(RESULTS), read_table(METRICS)
    write_table(METRICS, table.select(table.column_names[::-1]).drop_columns("provenance"))
    assert load_results(RESULTS).equals(whole)
    shutil.rmtree(RESULTS / "runs")
    bare = load_results(RESULTS)
    assert bare.pop("provenance").isna().all()
    assert bare.equals(whole.drop(columns="provenance"))


def test_the_newer_columns_add_under_a_fifth_to_a_file_of_imagenet_c():
    import torch

    from noisebench.evaluation.predictions import as_table, other_classes, summarise

    torch.manual_seed(0)
    images, path = 2500, Path("predictions.arrow")
    labels, logits = torch.randint(1000, (images,)), 2.5 * torch.randn(images, 1000)
    logits[torch.arange(images), labels] += 20 * torch.rand(images)
    columns = summarise(logits, labels, 1.2) | {"other_classes": other_classes(logits, labels)}
    share = {name: each.numpy() for name, each in columns.items()} | {
        "sample_id": np.arange(images)
    }
    table = as_table(
        [share], Condition(split="test", data=make_split("test", images)), "best", "alone"
    )

    def size(*dropped):
        write_table(path, table.drop_columns(list(dropped)))
        return path.stat().st_size

    # Only `other_classes` does not grow with the images, of which ImageNet has 20 times as many.
    per_image = size("other_classes")
    assert 20 * per_image + size() - per_image < 1.2 * 20 * size(
        "origin", "log_odds", "other_classes"
    )
