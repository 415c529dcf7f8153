"""Damaged stores, and older ones that lack a column."""

import re
import shutil
from pathlib import Path

import pytest

from noisebench.errors import UserError
from noisebench.results.loading import load_results
from noisebench.results.stores import read_table, write_table
from tests.synthetic import Entry, build_results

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
