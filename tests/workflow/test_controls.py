"""The shipped controls against the expectations that their suite states."""

import csv
import io

import pytest

from tests.command import noisebench

WITHOUT_EFFECT = ["additive placebo", "multiplicative placebo", "rescale"]


@pytest.mark.slow
def test_known_effects_are_found_and_no_others():
    run = noisebench("run", "controls", timeout=7200)
    assert run.returncode == 0, run.stderr
    rows = list(csv.DictReader(io.StringIO(noisebench("leaderboard", "--format", "csv").stdout)))
    clean, corrupted = (
        {row["label"]: row["verdict"] for row in rows if row["table"] == table}
        for table in ("differences_nll_scaled", "test_generated_corruptions")
    )
    assert clean["dropout"] == "better"
    assert corrupted["pixel noise"] == "better"
    for label in WITHOUT_EFFECT:
        assert {clean[label], corrupted[label]} <= {"no gain", "unclear", "worse"}, label

    # The rescaling is only a control if a ranking by raw NLL would have rewarded it.
    raw = {row["label"]: float(row["nll"]) for row in rows if row["table"] == "test"}
    assert raw["rescale"] < raw["none"]
