"""The shipped figures of the papers: their keys against the suites, and their own arithmetic."""

import json
from functools import cache
from statistics import fmean

import pytest

from noisebench.cli.leaderboard import Format, leaderboard
from noisebench.reporting.reported import load_reported
from noisebench.suite.corruption_names import SEVERITIES
from noisebench.suite.loading import load_suites
from noisebench.suite.tasks import list_tasks
from tests.tiny import outlined

pytestmark = pytest.mark.xdist_group("paper_suites")

SUITES = [f"gch_table{n}" for n in range(1, 13)] + [f"noisynn_table{n}" for n in range(3, 9)]
every_table = cache(load_reported)


def tables_of(suite):
    return [each.table for each in every_table() if each.suite == suite]


def values_of(suite):
    return {row.name: row.values for row in tables_of(suite)[0].rows}


def keys_with_counterparts(suite):
    return [key for table in tables_of(suite) for _, _, key, _, _ in table.cells() if key.label]


def matches(setting, key):
    if setting.entry.row != key.label:
        return False
    noise = next(iter(setting.noises), None)
    return not noise or (
        key.strength in (None, noise.strength) and key.stage in (None, noise.stage)
    )


def test_each_table_has_its_figures():
    assert {each.suite for each in every_table()} == set(SUITES)


@pytest.mark.parametrize("name", SUITES)
def test_a_counterpart_is_one_setting_and_condition_of_the_suite(name):
    keys, files = keys_with_counterparts(name), load_suites(name)
    assert {key.benchmark or name for key in keys} == {file.name for file in files}
    for file in files:
        suite, manifest = file.suite, file.manifest()
        settings, algorithms = outlined(file).settings, suite.algorithms.values()
        tasks = list_tasks(suite, list(manifest.domains or ()))
        for key in (key for key in keys if (key.benchmark or name) == file.name):
            assert sum(matches(setting, key) for setting in settings) == 1, key
            assert key.algorithm in [algorithm.name for algorithm in algorithms]
            assert key.split in ["test", *suite.extra_tests]
            assert key.task in [None, *tasks]
            assert key.class_name in [None, *(manifest.classes or ())]
            wanted = {(each, severity) for each in key.corruption for severity in SEVERITIES}
            assert wanted <= set(suite.corruptions.conditions)


def test_only_other_papers_methods_lack_a_counterpart():
    lacking = {
        each.table.rows[down].name.split(" at ")[0]
        for each in every_table()
        for down, _, key, _, _ in each.table.cells()
        if not key.label
    }
    assert lacking == {
        *("ViT-B/16-SAM", "LeViT-256", "LeViT-384"),
        *("DCAN", "ATDOC-NA", "CGDM", "CDTrans-B", "SSRT-B"),
    }


@pytest.mark.parametrize(
    ("name", "slips"), [("noisynn_table7", {}), ("noisynn_table8", {"SHOT": (82.7, 82.9)})]
)
def test_an_average_agrees_with_its_cells_except_where_the_papers_does_not(name, slips):
    assert len(values_of(name)) == 13
    # Rounding moves the mean of the cells by up to 0.05, and the average by as much.
    found = {
        row: (round(fmean(cells), 1), average)
        for row, (*cells, average) in values_of(name).items()
        if abs(fmean(cells) - average) > 0.1
    }
    assert found == slips


def test_gch_table_10_averages_to_table_7():
    means = [fmean(column) for column in zip(*values_of("gch_table10").values(), strict=True)]
    none, gch = (values_of("gch_table7")[row] for row in ("None", "GCh"))
    assert means == pytest.approx([none[0], gch[0], none[2], gch[2]], abs=0.001)


@pytest.mark.parametrize(
    "places",
    [
        {
            "gch_table1": "GCh",
            "gch_table5": "L4-late",
            "gch_table6": "\N{GREEK SMALL LETTER GAMMA} = 0.1",
        },
        {"gch_table7": "GCh", "gch_table8": "late", "gch_table9": "g = 0.1"},
        {"gch_table11": "GCh", "gch_table12": "g = 0.1"},
    ],
)
def test_a_row_that_the_paper_repeats_has_the_same_figures(places):
    assert len({values_of(suite)[row] for suite, row in places.items()}) == 1


def test_before_anything_has_run_every_table_is_shown_as_not_run(capsys):
    leaderboard(reported=True, output=Format.json)
    tables = json.loads(capsys.readouterr().out)["tables"]
    assert len(tables) == len(every_table())
    assert {row["measured"] for table in tables for row in table["rows"]} == {None}

    leaderboard(benchmark=["gch_table2"], reported=True, output=Format.markdown)
    [line] = (line for line in capsys.readouterr().out.splitlines() if "0.8011" in line)
    cells = [cell.strip() for cell in line.strip("|").split("|")]
    assert cells == ["GCh", "0.8011", "not run", "0.9131", "not run", "0.0738", "not run"]
