"""The rules for rows, settings and defaults, without any run."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisebench.submissions.conformance import check_against_suite
from noisebench.submissions.findings import Findings
from noisebench.submissions.rows import first_fault
from noisebench.submissions.run_records import Records
from noisebench.suite.loading import SuiteFile
from noisebench.suite.schema import Suite
from noisebench.suite.specs import Condition
from tests import synthetic
from tests.submissions.support import edited
from tests.synthetic import Entry

CONDITION = Condition(split="test", data=synthetic.make_split("test", 64))
WAY = ("best", "alone")


@given(
    seed=st.integers(0, 1000),
    scale=st.sampled_from([0, 1e-3, 1, 30, 1e4]),
    classes=st.sampled_from([8, 1000]),
    temperature=st.sampled_from([None, 0.05, 0.9, 1.0, 20.0]),
    ties=st.booleans(),
)
def test_whatever_logits_give_is_consistent(seed, scale, classes, temperature, ties):
    import torch

    from noisebench.evaluation.predictions import as_table, other_classes, summarise

    draws = np.random.default_rng(seed).standard_normal((64, classes))
    logits = torch.tensor(scale * (draws.round() if ties else draws), dtype=torch.float32)
    labels = torch.tensor(synthetic.labels_for(64))
    columns = summarise(logits, labels, temperature) | {
        "other_classes": other_classes(logits, labels)
    }
    arrays = {name: each.numpy() for name, each in columns.items()} | {"sample_id": np.arange(64)}
    table = as_table([arrays], CONDITION, *WAY)
    assert first_fault(table, CONDITION, WAY, classes, temperature) is None


@pytest.mark.parametrize(
    ("column", "edit", "message"),
    [
        ("rank", lambda rank: 0, "`rank` contradicts"),
        ("prediction", lambda _: 8, "`prediction` is out of range"),
        ("log_prob", lambda value: value * 0.99, "`confidence` contradicts `log_prob`"),
        ("log_prob", lambda _: float("nan"), "no log-probability"),
        ("confidence", lambda value: value * 0.99, "`confidence` contradicts `log_prob`"),
        ("confidence_scaled", lambda _: 1.5, "no probability"),
        ("brier", lambda value: value * 0.9, "`brier` contradicts"),
        ("log_odds", lambda value: value + 0.01, "`log_odds` contradicts"),
        ("other_classes", lambda sums: sums and [0] * len(sums), "`other_classes` contradicts"),
        ("origin", lambda _: "ood", "does not hold clean"),
        ("checkpoint", lambda _: "last", "does not hold best"),
    ],
)
def test_an_edited_column_contradicts_the_others(column, edit, message):
    logits = synthetic.make_logits(Entry(), 0, CONDITION)
    honest = synthetic.predictions_table(logits, CONDITION, temperature=1.5)
    assert first_fault(honest, CONDITION, WAY, 8, 1.5) is None
    assert "temperature" in first_fault(honest, CONDITION, WAY, 8, 1.4)[1]
    table = edited(honest, **{column: lambda row: edit(row[column])})
    cause, complaint = first_fault(table, CONDITION, WAY, 8, 1.5)
    assert cause == "rows" and message in complaint


LISTED = [Entry(), Entry("dropout"), Entry("gch", 1), Entry("gch", 2)]


@pytest.mark.parametrize(
    ("entries", "about", "message"),
    [
        (LISTED, [], None),
        ([Entry(), Entry("mine", 1), Entry("mine", 2)], ["mine"], None),
        ([Entry(), *(Entry("mine", each) for each in (1, 2, 3))], ["mine"], "tried at 3 settings"),
        (LISTED[:3], [], "the suite's gch (2, late) is missing"),
        ([Entry("mine")], ["mine"], "the suite's none is missing"),
        ([Entry(), Entry("dropout", 0.9)], ["dropout"], "dropout (0.9, late) is not among"),
        ([Entry(), Entry("dropout", options={"per_channel": False})], ["dropout"], "not among"),
        ([Entry(), Entry("mine", label="dropout")], ["mine"], "not among the suite's"),
        ([*LISTED, Entry("mine")], ["mine"], "it is about ['mine']"),
    ],
)
def test_settings_against_the_suite(entries, about, message):
    suite = Suite(dataset="any", methods=["dropout", {"name": "gch", "strengths": [1, 2]}])
    file = SuiteFile(Path("demo.yaml"), suite, {"dataset": Path()})
    benchmark = synthetic.make_benchmark([replace(each, source="v1") for each in entries])
    benchmark.dataset.splits["train"] = synthetic.make_split("train", 200)
    check_against_suite(benchmark, about, file, None, Records(), findings := Findings())
    assert ("settings" in findings.faults) == bool(message) and "seeds" not in findings.faults
    assert not message or message in "\n".join(findings.faults["settings"])
