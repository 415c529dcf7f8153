"""Run by test_new_metric.py in a process of its own: it adds one line to the table of metrics."""

import importlib.util
import shutil
import sys
from pathlib import Path

LINE = '"doubt": Metric("Mean doubt", lambda p: 1 - p["confidence"]),'

spec = importlib.util.find_spec("noisebench.results.metrics")
sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
source = Path(spec.origin).read_text().replace("\nMETRICS = {", "\nMETRICS = {" + LINE)
exec(source, vars(module))

# ruff: noqa: E402
import pandas as pd
import pytest
from typer.testing import CliRunner

from dashboard import markup
from dashboard.blocks import Controls, Listing
from dashboard.content import PAGE_AT
from dashboard.library import Library
from noisebench import load_results, locations
from noisebench.cli.app import app
from noisebench.results.stores import read_table, write_table
from noisebench.submissions.entry_checks import verify_entry
from tests.submissions.support import edited
from tests.submissions.test_format_1 import BUNDLE, SUITE


def command(*arguments):
    done = CliRunner().invoke(app, arguments, catch_exceptions=False, env={"COLUMNS": "200"})
    assert done.exit_code == 0, done.output
    return done.output


# The format-1 results lack the column, which their predictions fill.
shutil.unpack_archive(Path(__file__).with_name("format_1.zip"))
rows = load_results("results").query("split == 'test' and severity == 0 and batching == 'alone'")
row = rows.query("checkpoint == 'best'").iloc[0]
files = Path("results/runs", row.run_id, "predictions", row.eval_id).glob("*-best-alone.arrow")
predictions = pd.concat(map(pd.read_feather, files)).query("split == 'test' and severity == 0")
assert row.doubt == pytest.approx(1 - predictions["confidence"].mean(), rel=1e-5)

assert "doubt" in command("leaderboard", "--help")
assert "Δ Mean doubt" in command("leaderboard", "--by", "doubt", "--bootstrap", "--format=markdown")
library = Library([Path("results")], [locations.LEADERBOARD])
blocks = PAGE_AT["leaderboard"].build(library, Controls({"by": ["doubt"]}))
assert "Δ Mean doubt" in markup.to_html(next(each for each in blocks if isinstance(each, Listing)))

# Entries have no predictions, so there it is empty.
assert load_results(locations.LEADERBOARD)["doubt"].isna().all()
command("verify", str(locations.LEADERBOARD))

Path("stored.yaml").write_text(SUITE)
command("verify", str(BUNDLE), "--suite", "stored", "--accept")
assert load_results("leaderboard")["doubt"].between(0, 1).all()
[file] = Path("leaderboard").glob("*/metrics.arrow")
write_table(file, edited(read_table(file), doubt=lambda row: 1.5))
assert "impossible" in str(verify_entry(file.parent, "stored")[1].faults)
