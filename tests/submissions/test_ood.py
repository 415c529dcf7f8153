"""Out-of-distribution detection, from a suite to an accepted entry."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from noisebench import load_results
from noisebench.cli.leaderboard import leaderboard
from noisebench.cli.submissions import submit, verify
from tests import tiny
from tests.submissions.support import as_bytes, edited, faults_of, member_table, repack


def test_an_ood_set_is_scored_shown_and_verified(capsys):
    Path("static").mkdir()
    for place, pixels in enumerate(np.random.default_rng(0).integers(256, size=(20, 28, 28))):
        Image.fromarray(pixels.astype(np.uint8)).save(f"static/{place}.png")
    metrics = tiny.run(methods=["dropout"], seeds=[0, 1], ood_tests=["static"])
    rows = metrics.query("origin == 'ood'")
    assert len(rows) == 4 and rows["top1"].isna().all()
    row = rows.iloc[0]
    files = Path("results/runs", row.run_id).glob(f"predictions/*/*-{row.checkpoint}-alone.arrow")
    images = pd.concat(map(pd.read_feather, files)).query("split != 'validation'")
    expected = roc_auc_score(images["split"] == "test", images["confidence"])
    assert row.ood_auroc == pytest.approx(expected, abs=2e-3)

    leaderboard()
    assert "OOD AUROC on static as out of distribution (20 images)" in capsys.readouterr().out

    submit("tiny", "Someone")
    bundle = Path("tiny.noisebench.zip")
    assert not faults_of(bundle, "tiny", data=lambda file: None)
    verify(bundle, "tiny", accept=True)
    verify(Path("leaderboard"), "tiny")
    assert load_results("leaderboard")["ood_fpr95"].count() == 4

    claims = member_table("metrics.arrow", bundle)
    for name in ("ood_auroc", "aurc", "ece_classwise"):
        halved = edited(claims, **{name: lambda row, name=name: row[name] and row[name] / 2})
        repack({"metrics.arrow": as_bytes(halved)}, bundle)
        assert f"{name} is claimed as" in str(faults_of(bundle, "tiny"))
