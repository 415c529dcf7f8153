import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from noisebench.data.pack import Pack
from noisebench.evaluation.predictions import summarise
from noisebench.results.runs import RunFolder
from noisebench.results.stores import read_table
from tests import tiny


def random_logits(seed, scale=3.0):
    generator = torch.Generator().manual_seed(seed)
    logits = torch.randn(200, 7, generator=generator)
    labels = torch.multinomial((2 * logits).softmax(1), 1, generator=generator)[:, 0]
    return logits * scale, labels


@given(st.integers(0, 1000))
def test_the_stored_columns_give_scikit_learns_metrics(seed):
    logits, labels = random_logits(seed)
    columns = {name: values.numpy() for name, values in summarise(logits, labels, 2.0).items()}
    probs, classes = logits.double().softmax(1).numpy(), {"labels": range(7)}
    assert -columns["log_prob"].mean() == pytest.approx(sk.log_loss(labels, probs, **classes))
    assert columns["brier"].mean() == pytest.approx(sk.brier_score_loss(labels, probs, **classes))
    top5 = sk.top_k_accuracy_score(labels, probs, k=5, **classes)
    assert (columns["rank"] < 5).mean() == pytest.approx(top5)
    halved = (logits.double() / 2).softmax(1)
    assert -columns["log_prob_scaled"].mean() == pytest.approx(
        sk.log_loss(labels, halved, **classes)
    )
    assert columns["confidence_scaled"] == pytest.approx(halved.amax(1).numpy())


def test_equal_logits_do_not_make_every_label_first():
    columns = summarise(torch.zeros(3, 3), torch.arange(3), None)
    assert columns["prediction"].tolist() == [0, 0, 0]
    assert columns["rank"].tolist() == [0, 1, 2]


def stored_predictions(row):
    files = (RunFolder(tiny.RESULTS, row.run_id).path / "predictions" / row.eval_id).glob("*.arrow")
    rows = pa.concat_tables(map(read_table, files)).to_pandas()
    return rows.query("split == 'test' and checkpoint == 'best' and batching == 'alone'")


def test_rule_9_each_image_counts_once_and_alike_at_any_batch_size():
    methods = [{"name": "dropout", "active": "both", "strengths": 0.5, "test_samples": 2}]
    one, other = (
        stored_predictions(
            tiny.ranked(
                tiny.run(methods=methods, evaluation={"batch_size": size}), method="dropout"
            )
        )
        for size in (7, 256)
    )
    assert one.sample_id.tolist() == other.sample_id.tolist() == list(range(50))
    np.testing.assert_allclose(one.log_prob, other.log_prob, atol=1e-5)


def write_folders(name, split, pack, labels):
    for row, label in enumerate(labels):
        Path(f"{name}/{split}/{label}").mkdir(parents=True, exist_ok=True)
        pack.image(row).save(f"{name}/{split}/{label}/{row}.png")


def test_rule_1_other_test_labels_change_no_weight_checkpoint_or_temperature():
    splits = tiny.resolved().benchmark.dataset.splits
    train, test = Pack(splits["train"]), Pack(splits["test"])
    outcomes = []
    for name, labels in {"true": test.labels, "false": (test.labels + 1) % 10}.items():
        write_folders(f"data/{name}", "train", train, train.labels)
        write_folders(f"data/{name}", "test", test, labels)
        recipe = {"epochs": 8, "schedule": "constant", "lr": 0.3, "checkpoint": "nll"}
        row = tiny.ranked(tiny.run(dataset=f"data/{name}", subset={}, recipe=recipe))
        folder = RunFolder(tiny.RESULTS, row.run_id)
        temperatures = folder.evaluation(row.eval_id).temperatures
        outcomes.append((row, tiny.weights(row.run_id), folder.record().best_step, temperatures))
        curves = read_table(folder.curves_file).to_pandas()
        shutil.rmtree(tiny.RESULTS)
    (true, true_weights, *true_choices), (false, false_weights, *false_choices) = outcomes
    assert true.top1 > false.top1 + 0.1
    assert tiny.same(true_weights, false_weights)
    assert true_choices == false_choices
    assert (true_choices[0] or curves.step.max()) == curves.step[curves.validation_nll.idxmin()]


def test_best_and_last_are_both_scored_clean_and_further_test_sets_beside_them():
    splits = tiny.resolved().benchmark.dataset
    test = Pack(splits.splits["test"])
    names = [splits.classes[label].replace("/", "_") for label in test.labels]
    kept = [name if name in splits.classes else "Trouser" for name in names]
    write_folders("more", "test", test, kept)
    metrics = tiny.run(extra_tests=["more"], corruptions={"names": ["fog"], "severities": [2]})
    assert set(zip(metrics.split, metrics.corruption, metrics.checkpoint, strict=True)) == {
        (split, "none", checkpoint)
        for split in ("validation", "test", "more")
        for checkpoint in ("best", "last")
    } | {("test", "fog", "best")}
