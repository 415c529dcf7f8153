"""From logits to the stored rows, which are all that any metric needs."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import torch

from noisebench.data.batching import Images
from noisebench.evaluation.predictor import Stream
from noisebench.results.metrics import BINS, LOWER_BINS
from noisebench.results.stores import PREDICTIONS
from noisebench.suite.specs import Batching, Checkpoint, Condition
from noisebench.training.failures import Diverged

Columns = dict[str, np.ndarray]
# With few classes, summarising a batch costs only its calls, so this many logits go in at once.
LOGITS_AT_ONCE = 1 << 16


def summarise(
    logits: torch.Tensor, labels: torch.Tensor, temperature: float | None
) -> dict[str, torch.Tensor]:
    exact, label = logits.double(), labels[:, None]
    log_probs = exact.log_softmax(1)
    probs, log_prob = log_probs.exp(), log_probs.gather(1, label)[:, 0]
    confidence, prediction = probs.max(1)
    # Among equal logits the lower class ranks first, as it does for the prediction.
    of_label, classes = probs.gather(1, label), torch.arange(exact.shape[1], device=exact.device)
    ahead = (probs > of_label) | ((probs == of_label) & (classes < label))
    columns = {
        "label": labels,
        "prediction": prediction,
        "confidence": confidence,
        "log_prob": log_prob,
        "rank": ahead.sum(1),
        "brier": (probs.square().sum(1) - 2 * of_label[:, 0] + 1).clamp_min(0),
    }
    rest = exact.scatter(1, prediction[:, None], -torch.inf).logsumexp(1)
    # Sixteen significant bits rank well enough, and take a fifth less room.
    mantissa, exponent = torch.frexp(exact.amax(1) - rest)
    columns["log_odds"] = torch.ldexp((mantissa * 2**16).round() / 2**16, exponent)
    if temperature:
        scaled = (exact / temperature).log_softmax(1)
        columns["confidence_scaled"] = scaled.amax(1).exp()
        columns["log_prob_scaled"] = scaled.gather(1, label)[:, 0]
    return columns


def other_classes(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Return, by class and bin, the sum of the probabilities that `summarise` leaves out."""
    probs = logits.double().log_softmax(1).exp()
    probs.scatter_(1, torch.stack([probs.argmax(1), labels], 1), 0)
    rounded = probs.float().double()  # binned as the stored columns are
    up_to = [probs.where(rounded <= (n + 1) / BINS, 0).sum(0) for n in range(LOWER_BINS)]
    return torch.stack(up_to, 1).diff(dim=1, prepend=probs.new_zeros(probs.shape[1], 1))


def _joined(stream: Stream) -> Stream:
    for first in stream:
        batches = [first, *islice(stream, LOGITS_AT_ONCE // first[1].numel())]
        rows, logits = zip(*batches, strict=True)
        yield np.concatenate(rows), torch.cat(logits)


def collect(stream: Stream, images: Images, temperature: float | None) -> Columns:
    """Return this process's rows. Logits are dropped once they are summarised."""
    # Filled in place: small tensors kept from every batch would fragment the heap without end.
    filled: dict[str, torch.Tensor] = {}
    count, others = 0, torch.tensor(0)
    for rows, logits in _joined(stream):
        labels = images.labels(rows)
        summary = summarise(logits, labels, temperature)
        others = others + other_classes(logits, labels)
        for name, values in {"sample_id": torch.from_numpy(rows), **summary}.items():
            if name not in filled:
                filled[name] = values.new_empty(len(images))
            filled[name][count : count + len(rows)] = values
        count += len(rows)
    own = {name: values[:count].cpu().numpy() for name, values in filled.items()}
    if own and not np.isfinite(own["log_prob"]).all():
        raise Diverged("the logits of test images are not finite")
    return own and own | {"other_classes": others.cpu().numpy()}


def as_table(
    shares: Sequence[Columns], condition: Condition, checkpoint: Checkpoint, batching: Batching
) -> pa.Table:
    """Return the rows of all processes, in sample order."""
    shares = [share for share in shares if share]
    per_image = shares[0].keys() - {"other_classes"}
    order = np.argsort(np.concatenate([share["sample_id"] for share in shares]))
    merged = {name: np.concatenate([share[name] for share in shares])[order] for name in per_image}
    others = np.sum([share["other_classes"] for share in shares], axis=0).ravel()
    kind = PREDICTIONS.field("other_classes").type
    merged["other_classes"] = pa.concat_arrays(
        [pa.array([others], kind), pa.nulls(len(order) - 1, kind)]
    )
    constants = condition.model_dump(include={"split", "corruption", "severity", "origin"})
    constants |= {"checkpoint": checkpoint, "batching": batching}
    arrays = [
        merged[field.name]
        if field.name in merged
        else pa.repeat(pa.scalar(constants.get(field.name), field.type), len(order))
        for field in PREDICTIONS
    ]
    return pa.table(arrays, schema=PREDICTIONS)
