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


def scores_of(logits):
    """Through the code that runs use, in two processes' shares."""
    import torch

    from noisebench.evaluation.predictions import as_table, other_classes, summarise

    shares = []
    for rows in (np.arange(0, len(logits), 2), np.arange(1, len(logits), 2)):
        part = torch.tensor(logits[rows]), torch.tensor(labels_for(len(logits))[rows])
        columns = summarise(*part, None) | {"other_classes": other_classes(*part)}
        shares.append({name: each.numpy() for name, each in columns.items()} | {"sample_id": rows})
    return score_predictions(as_table(shares, CONDITION, "best", "alone"))


def gap_in_bins(probability, happened, bins):
    return sum(abs((happened - probability)[bins == each].sum()) for each in set(bins)) / len(bins)


@pytest.mark.parametrize("sharpness", [0.3, 1, 3])
def test_adaptive_and_classwise_ece_agree_with_sums_over_all_probabilities(sharpness):
    logits, labels = sharpness * LOGITS[:195], labels_for(195)
    scores, probs = scores_of(logits), softmax(logits, axis=1)
    by_class = [gap_in_bins(p, labels == k, np.ceil(15 * p)) for k, p in enumerate(probs.T)]
    assert scores["ece_classwise"] == pytest.approx(np.mean(by_class), rel=1e-5)
    thirteens = probs.max(1).argsort().argsort() // 13
    expected = gap_in_bins(probs.max(1), probs.argmax(1) == labels, thirteens)
    assert scores["ece_adaptive"] == pytest.approx(expected, rel=1e-5)


def test_a_constant_network_with_the_right_priors_is_calibrated_and_ranks_nothing(monkeypatch):
    # 0.2 is the edge of a bin.
    monkeypatch.setitem(globals(), "labels_for", lambda images: np.arange(images) % 5)
    scores = scores_of(np.zeros((100, 5)))
    found = [scores[name] for name in ("ece_classwise", "ece_adaptive", "aurc", "failure_auroc")]
    assert found == pytest.approx([0, 0, 0.8, 0.5], abs=1e-6)


def test_aurc_and_failure_auroc_rank_beyond_where_float32_saturates():
    logits = 40 * LOGITS
    assert (softmax(logits, axis=1).max(1).astype(np.float32) == 1).mean() > 0.5
    ordered = np.sort(logits)
    doubt = np.exp(ordered[:, :-1] - ordered[:, -1:]).sum(1)
    wrong = logits.argmax(1) != labels_for(203)
    scores = scores_of(logits)
    risks = [wrong[doubt.argsort()[:count]].mean() for count in range(1, 204)]
    assert scores["aurc"] == pytest.approx(np.mean(risks))
    assert scores["failure_auroc"] == pytest.approx(peer.roc_auc_score(wrong, doubt))


def test_failure_auroc_is_empty_without_a_mistake():
    assert "failure_auroc" not in scores_of(np.eye(8)[labels_for(16)])


@pytest.mark.parametrize("decimals", [0, 6])
def test_ood_metrics_agree_with_scikit_learn(folder, decimals):
    known, unknown = LOGITS[:200].round(decimals), (0.7 * LOGITS[50:]).round(decimals)
    other = Condition(split="digits", origin="ood", data=CONDITION.data)
    store(folder, predictions_table(unknown, other), "a")
    store(folder, predictions_table(unknown, Condition(split="more", data=CONDITION.data)), "b")
    store(folder, predictions_table(known, CONDITION), "c")
    update_scores(folder, "e")
    scores, _, clean = read_table(folder.scores_file("e")).to_pylist()
    is_known = np.arange(353) < 200
    largest = softmax(np.concatenate([known, unknown]), axis=1).max(1).round(12)
    false_positives, true_positives, _ = peer.roc_curve(is_known, largest, drop_intermediate=False)
    assert scores["ood_auroc"] == pytest.approx(peer.roc_auc_score(is_known, largest))
    assert scores["ood_fpr95"] == pytest.approx(false_positives[true_positives >= 0.95][0])
    assert scores["top1"] is scores["bin_images"] is clean["ood_auroc"] is None
