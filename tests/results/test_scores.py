import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics as peer

from noisebench.errors import UserError
from noisebench.results.runs import RunFolder
from noisebench.results.scores import score_predictions, update_scores
from noisebench.results.stores import read_table, write_table
from noisebench.suite.specs import Condition
from tests.synthetic import Entry, labels_for, make_logits, make_split, predictions_table

CONDITION = Condition(split="test", data=make_split("test", 203))
LOGITS = make_logits(Entry(skill=1), 0, CONDITION)
ROWS = predictions_table(LOGITS, CONDITION, temperature=2)


def store(folder, rows, key="key"):
    path = folder.predictions_file("e", key, "best", "class_sorted")
    write_table(path, rows)
    return path


@pytest.fixture
def folder(tmp_path):
    return RunFolder(tmp_path, "run")


def test_stored_scores_agree_with_scikit_learn(folder):
    store(folder, ROWS)
    update_scores(folder, "e")
    [scores] = read_table(folder.scores_file("e")).to_pylist()
    labels, predicted, probabilities = labels_for(203), LOGITS.argmax(1), softmax(LOGITS, axis=1)
    expected = {
        "n": 203,
        "top1": peer.accuracy_score(labels, predicted),
        "top5": peer.top_k_accuracy_score(labels, LOGITS, k=5),
        "mean_class_accuracy": peer.balanced_accuracy_score(labels, predicted),
        "nll": peer.log_loss(labels, probabilities),
        "nll_scaled": peer.log_loss(labels, softmax(LOGITS / 2, axis=1)),
        "brier": peer.brier_score_loss(labels, probabilities),
    }
    for suffix, temperature in (("", 1), ("_scaled", 2)):
        confidence = softmax(LOGITS / temperature, axis=1).max(1)
        counts, _ = np.histogram(confidence, 15, (0, 1))
        gaps, _ = np.histogram(confidence, 15, (0, 1), weights=(predicted == labels) - confidence)
        expected[f"ece{suffix}"] = np.abs(gaps).sum() / 203
        assert scores[f"bin_images{suffix}"] == counts.tolist()
    assert {name: scores[name] for name in expected} == pytest.approx(expected, rel=1e-6)
    assert scores["class_correct"] == peer.confusion_matrix(labels, predicted).diagonal().tolist()
    assert (scores["condition"], scores["batching"]) == ("key", "class_sorted")
    assert {name: scores[name] for name in expected}.items() <= score_predictions(ROWS).items()


def test_scaled_metrics_are_null_without_a_temperature(folder):
    store(folder, predictions_table(LOGITS, CONDITION))
    update_scores(folder, "e")
    [scores] = read_table(folder.scores_file("e")).to_pylist()
    assert scores["nll_scaled"] is scores["ece_scaled"] is scores["bin_images_scaled"] is None


def test_a_label_given_no_probability_has_infinite_nll(folder):
    logits = LOGITS.copy()
    logits[0, 0] = -np.inf
    store(folder, predictions_table(logits, CONDITION))
    update_scores(folder, "e")
    assert read_table(folder.scores_file("e"))["nll"].to_pylist() == [np.inf]


def test_rule_9_order_and_chunks_of_rows_change_nothing():
    order = np.random.default_rng(0).permutation(203)
    chunked = ROWS.from_batches(ROWS.take(order).to_batches(max_chunksize=64))
    assert score_predictions(chunked) == score_predictions(ROWS)


@pytest.mark.parametrize(
    ("kept", "cause"),
    [
        ([*range(203), 0], "sample_id 0 is repeated"),
        ([*range(5), *range(6, 203)], "sample_id 5 is missing"),
        ([*range(202), 7], "sample_id 7 is repeated"),
    ],
)
def test_rule_9_each_image_counts_once(folder, kept, cause):
    path = store(folder, ROWS.take(kept))
    with pytest.raises(UserError, match=f"{path.name}: {cause}"):
        update_scores(folder, "e")
    assert not folder.scores_file("e").exists()


def test_scored_predictions_are_not_read_again(folder):
    first = store(folder, ROWS, "b")
    update_scores(folder, "e")
    first.write_text("no longer readable")
    store(folder, ROWS, "a")
    update_scores(folder, "e")
    assert read_table(folder.scores_file("e"))["condition"].to_pylist() == ["a", "b"]
