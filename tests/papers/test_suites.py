"""What the shipped suites come to, known without their data."""

import re
import socket
from functools import cache
from pathlib import Path

import pytest

from noisebench.locations import SHIPPED
from noisebench.suite.loading import load_suites, shipped_suites
from tests.tiny import outlined

pytestmark = pytest.mark.xdist_group("paper_suites")

GCH = [f"gch_table{number}" for number in range(1, 13)]
NOISYNN = [f"noisynn_table{number}" for number in range(3, 9)]


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def refuse(*_):
        pytest.fail("a suite was outlined with the network")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)


@cache
def files_of(name):
    return load_suites(name)


@cache
def runs_of(name):
    found = set()
    for file in files_of(name):
        is_included = file.path.stem != name
        planned = [] if is_included else outlined(file).planned
        found |= runs_of(file.path.stem) if is_included else {e.run.run_id for e in planned}
    return found


def noises_of(*names):
    return [
        (setting.entry.active, noise)
        for name in names
        for file in files_of(name)
        for setting in outlined(file).settings
        for noise in setting.noises
    ]


@pytest.mark.parametrize("name", shipped_suites())
def test_a_shipped_suite_is_outlined_without_data_or_network(name):
    assert runs_of(name)
    assert list(Path().iterdir()) == []


def test_no_shipped_suite_hides_another_of_its_name():
    assert len(shipped_suites()) == len(list((SHIPPED / "workflow" / "suites").rglob("*.yaml")))


@pytest.mark.parametrize(("paper", "tables"), [("gch", GCH), ("noisynn", NOISYNN)])
def test_a_papers_collection_holds_all_its_suites(paper, tables):
    held = {file.name for file in files_of(paper)}
    assert held == {file.name for table in tables for file in files_of(table)}
    assert held | set(tables) == {name for name in shipped_suites() if f"{paper}_table" in name}


@pytest.mark.parametrize(
    ("one", "other", "settings"),
    [
        ("gch_table1", "gch_table7", 6),
        ("gch_table3", "gch_table4", 3),
        ("gch_table5", "gch_table8", 4),
        ("gch_table6", "gch_table9", 10),
        # The baseline, and the gate at 0.1 after layer4: the paper prints the same row in each.
        ("gch_table1", "gch_table5", 2),
        ("gch_table1", "gch_table6", 2),
        ("gch_table1", "gch_table10", 2),
        ("gch_table11_scratch", "gch_table12_scratch", 2),
        ("gch_table11_pretrained", "gch_table12_pretrained", 2),
        ("gch_table1", "gch_table3", 0),
        ("gch_table11_scratch", "gch_table11_pretrained", 0),
    ],
)
def test_tables_share_the_runs_that_they_share_in_the_paper(one, other, settings):
    assert len(runs_of(one) & runs_of(other)) == 3 * settings


def test_the_gch_controls_share_a_mask_among_channels():
    assert {noise.options["per_channel"] for _, noise in noises_of("gch")} == {False}


@pytest.mark.parametrize("name", ["gch_table6", "gch_table9", "gch_table12"])
def test_the_sweeps_go_on_to_gamma_4(name):
    assert max(noise.strength for _, noise in noises_of(name)) == 4


@pytest.mark.parametrize(
    ("names", "published", "stage"),
    [
        (["noisynn_table4"], "both", "last_block"),
        (["noisynn_table3", "noisynn_table5", "noisynn_table6"], "test", "late"),
    ],
)
def test_the_published_protocol_stands_beside_noise_in_training_only(names, published, stage):
    for file in (file for name in names for file in files_of(name)):
        noises = noises_of(file.name)
        assert {noise.stage for _, noise in noises} == {stage}
        in_training = [noise for active, noise in noises if active == "train"]
        assert all((published, noise) in noises for noise in in_training)
        # It trains nothing of its own.
        assert len(runs_of(file.name)) == 3 * (1 + len(in_training)) > 3


def test_the_docs_give_each_tables_runs():
    page = (SHIPPED / "docs" / "papers.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| [^|]+ \| `(\w+)` \|.*\| (\d+) \|$", page, re.MULTILINE)
    assert dict(rows) == {
        name: str(len(runs_of(name))) for name in ["gch", *GCH, "noisynn", *NOISYNN]
    }
