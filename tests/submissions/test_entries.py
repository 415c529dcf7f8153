"""What CI checks in accepted entries, and how large studies fit into one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pandas.testing import assert_frame_equal

from noisebench import locations
from noisebench.cli.submissions import verify
from noisebench.errors import UserError
from noisebench.results import summaries
from noisebench.results.aggregate import STORES, describe_trial, trials_by_id
from noisebench.results.kinds import CLEAN
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.loading import load_benchmarks
from noisebench.results.metrics import STORED_METRICS
from noisebench.results.stores import read_table, write_table
from noisebench.submissions import accepting
from noisebench.submissions.entry_checks import verify_entry
from noisebench.submissions.records import read_entry
from noisebench.submissions.verification import verify_bundle
from noisebench.suite.corruption_names import CORRUPTIONS
from tests import synthetic
from tests.submissions.support import (
    BUNDLE,
    edited,
    faults_of,
    forge,
    swaps_for_labels,
    without_last,
)
from tests.synthetic import change_provenance

ENTRY = Path("leaderboard/small-wobble")


@pytest.fixture
def accepted(own_copy):
    verify(own_copy, "small", accept=True)


def faults():
    return {
        cause: "\n".join(each) for cause, each in verify_entry(ENTRY, "small")[1].faults.items()
    }


def edit_store(store, **columns):
    write_table(file := ENTRY / f"{store}.arrow", edited(read_table(file), **columns))


def test_the_shipped_leaderboard_passes():
    verify(locations.LEADERBOARD)


def test_an_empty_folder_passes_and_a_missing_one_does_not(capsys):
    Path("leaderboard").mkdir()
    verify(Path("leaderboard"))
    assert "no entries" in capsys.readouterr().out
    with pytest.raises(UserError, match="No such file"):
        verify(Path("nowhere"))


@pytest.mark.parametrize(
    ("store", "column", "edit", "cause", "message"),
    [
        ("metrics", "ece", lambda value: value + 0.001, "figures", "and its bins give"),
        ("metrics", "top1", lambda value: value + 0.01, "figures", "and its bins give"),
        ("metrics", "mean_class_accuracy", lambda _: 0.9, "figures", "and its classes give"),
        ("metrics", "nll_scaled", lambda _: 0.01, "figures", "impossible"),
        ("metrics", "n", lambda n: n - 1, "conditions", "its n or status"),
        ("metrics", "label", lambda _: "none", "figures", "`label` differs"),
        ("reliability", "bin_images", lambda bins: [2 * each for each in bins], "figures", "n is"),
        ("reliability", "bin_correct", lambda _: None, "figures", "do not go with"),
        ("classes", "class_images", lambda _: [], "figures", "class totals"),
    ],
)
def test_an_edited_store(accepted, store, column, edit, cause, message):
    edit_store(store, **{column: lambda row: edit(row[column])})
    assert message in faults()[cause]


def test_a_failed_corruption_verifies_in_a_bundle_and_its_entry(own_copy):
    def fail(record, trial):
        if trial.method == "wobble" and trial.seed == 1:
            failure = {"status": "failed", "cause": "no file /home/someone/table.npy"}
            record["failures"] = {record["conditions"].pop(): failure}

    forge(evaluation=fail)
    verify(own_copy, "small", accept=True)
    assert not faults()
    failed = load_benchmarks([ENTRY])[0].metrics.query("status != 'ok'")
    assert failed[["corruption", "cause"]].values.tolist() == [["contrast", "no file table.npy"]]


def test_an_entry_keeps_the_costs_and_never_mixes_two_machines(accepted):
    def cost(*folders):
        [board] = map(Leaderboard, load_benchmarks(folders))
        return board.costs[board.settings.query("chosen and label == 'wobble'").index].item()

    measured = cost(Path("results"))
    assert cost(ENTRY) == pytest.approx(measured)
    [results] = load_benchmarks([Path("results")])
    for key, trial in results.trials.items():
        run = results.run_folder(key)
        if trial.label == "wobble":
            run.record_file.unlink()
        else:
            change_provenance(run, seconds=1000)
    assert cost(Path("results"), ENTRY) == pytest.approx(measured)


def test_an_entry_has_no_cost_for_a_method_that_was_timed_on_another_device(own_copy):
    def move(record, trial):
        if trial.method == "wobble":
            record["provenance"]["device"] = "CPU (aarch64)"

    forge(run=move)
    verify(own_copy, "small", accept=True)
    [board] = map(Leaderboard, load_benchmarks([ENTRY]))
    assert set(board.settings.loc[board.costs.index, "label"]) == {"none"}


def test_an_entry_is_retrained_without_its_bundle(accepted, capsys):
    Path(BUNDLE).unlink()
    verify(ENTRY, "small", retrain=1)
    said = capsys.readouterr().out
    assert "fingerprints are those of the data here" in said
    assert said.count("seed 1: identical") == 2
    with pytest.raises(UserError, match="takes one entry"):
        verify(ENTRY.parent, "small", retrain=1)

    metrics = read_table(ENTRY / "metrics.arrow")
    nll = metrics.column_names.index("nll")
    raised = pc.add(metrics["nll"], pa.scalar(1000, pa.float32()))  # with the same spread
    write_table(ENTRY / "metrics.arrow", metrics.set_column(nll, "nll", raised))
    with pytest.raises(UserError, match=r"retraining: .*test nll"):
        verify(ENTRY, "small", retrain=1)


def test_an_entry_of_other_images_is_refused_where_the_data_is_at_hand(accepted):
    suite = Path("small.yaml")
    suite.write_text(suite.read_text().replace("train: 50", "train: 51"))
    assert not faults()
    with pytest.raises(UserError, match=r"data: .*fingerprint"):
        verify(ENTRY, "small")


def test_a_suite_that_has_changed_since(accepted):
    Path("small.yaml").write_text(Path("small.yaml").read_text().replace("epochs: 1", "epochs: 2"))
    assert faults() == {"recipe": "its recipe: epochs is 1, where the suite has 2."}


def test_an_entry_from_another_copy_of_the_data_blocks_none_that_was_checked(own_copy):
    def long_ago(record, _):
        record["provenance"]["finished"] = "2001-01-01T00:00:00+00:00"

    honest = own_copy.rename("honest.zip")
    forge(None, long_ago, long_ago, without_last, swaps_for_labels(lambda labels: labels[:99]))
    accepting.accept(verify_bundle(own_copy, "small", lambda file: None)[0], ENTRY.with_name("old"))
    without_data = {"data": lambda file: None, "leaderboards": [ENTRY.parent]}
    assert "where the entry 'old' has 99" in faults_of(honest, **without_data)["data"]

    verify(honest, "small", accept=True)
    verify(ENTRY.parent, "small")
    assert not faults_of(honest, **without_data)

    record = ENTRY / "entry.json"
    record.write_text(record.read_text().replace('"data_checked":true', '"data_checked":false'))
    assert "where the entry 'old' has 99" in faults()["data"]


def test_the_source_may_change_its_line_endings_and_nothing_else(accepted):
    (text,) = ENTRY.glob("sources/*/*.txt")
    text.write_bytes(text.read_bytes().replace(b"\n", b"\r\n"))
    assert not faults()
    text.write_bytes(text.read_bytes() + b"#")
    assert faults().keys() == {"source"}


def test_what_does_not_belong(accepted):
    (ENTRY / "conftest.py").touch()
    assert faults() == {"format": "conftest.py does not belong here."}
    (ENTRY / "conftest.py").write_bytes(bytes(1_000_000))
    assert faults().keys() == {"size"}
    (ENTRY / "link").symlink_to(Path("small.yaml").absolute())
    assert "link is a link" in faults()["format"]


def test_a_folder_without_a_record_is_not_overlooked(accepted):
    (ENTRY / "entry.json").unlink()
    with pytest.raises(UserError, match=r"entry\.json is missing"):
        verify(Path("leaderboard"), "small")


def test_detail_gives_way_to_the_size_limit(own_copy, monkeypatch):
    def diagram(folder):
        view = summaries.View(origin="generated")
        return summaries.reliability(load_benchmarks([folder])[0], view)

    for detail in ("full", "pooled", "clean"):
        verify(own_copy, "small", accept=True)
        assert read_entry(ENTRY).record.detail == detail and not faults()
        if detail != "clean":
            assert_frame_equal(diagram(ENTRY), diagram(Path("results")), atol=2.5e-4)
        size = sum(file.stat().st_size for file in ENTRY.rglob("*") if file.is_file())
        monkeypatch.setattr(accepting, "MAX_ENTRY_BYTES", size - 1)
    with pytest.raises(UserError, match="several bundles"):
        verify(own_copy, "small", accept=True)
    assert [each.name for each in ENTRY.parent.iterdir()] == [ENTRY.name] and not faults()


def noisy_stores(benchmark, images):
    """Rows as hard to compress as real ones: every count and figure is a draw of its own."""
    generator, rows = np.random.default_rng(0), []
    for trial_id, trial in trials_by_id(benchmark).items():
        described = describe_trial(benchmark, trial_id, trial) | {"status": "ok", "n": images}
        for name in ("injected_energy", "output_kl", "temperature"):
            described[name] = generator.random()
        for condition in benchmark.conditions_of(trial):
            where = condition.model_dump(exclude={"data"}) | {"batching": "alone"}
            checkpoints = ("best", "last") if condition.origin == "clean" else ("best",)
            rows += [described | where | {"checkpoint": each} for each in checkpoints]

    count = len(rows)
    drawn = {name: generator.random(count) for name in STORED_METRICS if name in CLEAN.metrics}
    drawn |= {name: generator.integers(images, size=count) / images for name in ("top1", "top5")}
    for suffix in ("", "_scaled"):
        sizes = generator.multinomial(images, generator.dirichlet([0.01] + [3] * 14, count))
        confidence = (np.arange(15) + generator.uniform(0.3, 0.7, sizes.shape)) / 15
        drawn[f"bin_images{suffix}"] = sizes
        drawn[f"bin_correct{suffix}"] = generator.binomial(sizes, confidence**2)
        drawn[f"bin_confidence{suffix}"] = sizes * confidence
    drawn["class_images"] = np.full((count, 10), images // 10)
    drawn["class_correct"] = generator.binomial(drawn["class_images"], 0.8)
    columns = pa.Table.from_pylist(rows, STORES["metrics"]).to_pydict()
    columns |= {name: values.tolist() for name, values in drawn.items()}
    stores = {store: pa.table({n: columns[n] for n in s.names}, s) for store, s in STORES.items()}
    return stores | {"classes": stores["classes"].filter(pc.field("origin") == "clean")}


def test_a_study_of_200_runs_and_45_corrupted_conditions_fits(own_copy):
    settings = [synthetic.Entry(), *(synthetic.Entry("gch", each / 10) for each in range(66))]
    shifts = [(name, severity, "generated") for name in CORRUPTIONS for severity in (1, 3, 5)]
    benchmark = synthetic.make_benchmark(settings, images=2000, corruptions=shifts)
    verified, _ = verify_bundle(own_copy, "small", lambda file: None)
    stores = noisy_stores(benchmark, 2000)
    records = replace(verified.records, stores=stores)
    accepting.accept(replace(verified, benchmark=benchmark, records=records), ENTRY)
    assert sum(file.stat().st_size for file in ENTRY.rglob("*") if file.is_file()) <= 1_000_000
    (results,) = load_benchmarks([ENTRY])
    assert len(results.metrics) == 201 * 49
    assert list(results.metrics["aurc"]) == pytest.approx(
        stores["metrics"]["aurc"].to_pylist(), rel=2e-4
    )
    bins = summaries.reliability(results, summaries.View(origin="generated", corruptions=("fog",)))
    assert list(bins.groupby("setting")["images"].sum()) == [3 * 3 * 2000] * 67
