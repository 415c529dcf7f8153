"""format_1.zip is a results folder as release 0.1.0 wrote it. Never write it again."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pytest
from safetensors.numpy import load_file

from noisebench import load_results
from noisebench.errors import UserError
from noisebench.results.aggregate import aggregate
from noisebench.results.runs import RunFolder
from noisebench.results.stores import read_table

RESULTS = Path("results")


@pytest.fixture(autouse=True)
def unpacked(own_folder):
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"))


def test_its_metrics_open_and_come_out_again_from_its_runs():
    stored = load_results(RESULTS)
    clean = stored.query("split == 'test' and corruption == 'none' and checkpoint == 'best'")
    assert clean.query("method == 'speckle'").nll.tolist() == pytest.approx([1.820210, 2.260029])
    assert set(clean.query("batch_dependent").batching) == {"alone", "shuffled", "class_sorted"}

    for file in RESULTS.glob("benchmarks/stored/*.arrow"):
        file.unlink()
    assert aggregate(RESULTS, "stored") == []
    assert load_results(RESULTS)[stored.columns].equals(stored)


def test_every_file_of_its_runs_opens_and_keeps_its_id():
    rows = load_results(RESULTS).drop_duplicates("eval_id")
    assert len(rows) == 6
    for row in rows.itertuples():
        folder = RunFolder(RESULTS, row.run_id)
        assert folder.record().spec.run_id == row.run_id
        assert folder.evaluation(row.eval_id).spec.eval_id == row.eval_id
        assert read_table(folder.curves_file)["epoch"].to_pylist() == [1, 2]
        assert load_file(folder.weights_file("last"))["algorithm.backbone.3.bias"].shape == (10,)
        predictions = (folder.path / "predictions" / row.eval_id).glob("*.arrow")
        assert {len(read_table(file)) for file in predictions} == {50, 60}


def test_a_store_of_a_newer_format_asks_for_an_upgrade():
    path = RESULTS / "benchmarks/stored/metrics.arrow"
    table = read_table(path).replace_schema_metadata({"noisebench_format": "99"})
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table)
    with pytest.raises(UserError, match=r"metrics\.arrow: written in format 99.*Upgrade"):
        load_results(RESULTS)

    record = next(RESULTS.glob("runs/*/run.json"))
    record.write_text(json.dumps(json.loads(record.read_text()) | {"noisebench_format": 99}))
    with pytest.raises(UserError, match=r"run\.json: written in format 99.*Upgrade"):
        aggregate(RESULTS, "stored")
