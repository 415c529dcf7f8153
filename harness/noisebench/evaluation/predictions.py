"""From logits to the stored rows, which are all that any metric needs."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import torch

from noisebench.data.batching import Images
from noisebench.evaluation.predictor import Stream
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
    if temperature:
        scaled = (exact / temperature).log_softmax(1)
        columns["confidence_scaled"] = scaled.amax(1).exp()
        columns["log_prob_scaled"] = scaled.gather(1, label)[:, 0]
    return columns


def _joined(stream: Stream) -> Stream:
    for first in stream:
        batches = [first, *islice(stream, LOGITS_AT_ONCE // first[1].numel())]
        rows, logits = zip(*batches, strict=True)
        yield np.concatenate(rows), torch.cat(logits)


def collect(stream: Stream, images: Images, temperature: float | None) -> Columns:
    """Return this process's rows. Logits are dropped once they are summarised."""
    # Filled in place: small tensors kept from every batch would fragment the heap without end.
    filled: dict[str, torch.Tensor] = {}
    count = 0
    for rows, logits in _joined(stream):
        summary = summarise(logits, images.labels(rows), temperature)
        for name, values in {"sample_id": torch.from_numpy(rows), **summary}.items():
            if name not in filled:
                filled[name] = values.new_empty(len(images))
            filled[name][count : count + len(rows)] = values
        count += len(rows)
    own = {name: values[:count].cpu().numpy() for name, values in filled.items()}
    if own and not np.isfinite(own["log_prob"]).all():
        raise Diverged("the logits of test images are not finite")
    return own


def as_table(
    shares: Sequence[Columns], condition: Condition, checkpoint: Checkpoint, batching: Batching
) -> pa.Table:
    """Return the rows of all processes, in sample order."""
    merged = {name: np.concatenate([s[name] for s in shares if s]) for name in shares[0]}
    order = np.argsort(merged["sample_id"])
    constants = condition.model_dump(include={"split", "corruption", "severity"})
    constants |= {"checkpoint": checkpoint, "batching": batching}
    arrays = [
        merged[field.name][order]
        if field.name in merged
        else pa.repeat(pa.scalar(constants.get(field.name), field.type), len(order))
        for field in PREDICTIONS
    ]
    return pa.table(arrays, schema=PREDICTIONS)
