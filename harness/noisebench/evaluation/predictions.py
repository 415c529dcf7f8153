"""From logits to the stored rows, which are all that any metric needs."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import torch

from noisebench.data.batching import Images
from noisebench.results.stores import PREDICTIONS, table_from_rows
from noisebench.suite.specs import Batching, Checkpoint, Condition
from noisebench.training.failures import Diverged

Columns = dict[str, np.ndarray]
NUMPY_TYPES = {pa.int8(): np.int8, pa.int32(): np.int32, pa.float32(): np.float32}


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


def collect(
    stream: Iterable[tuple[np.ndarray, torch.Tensor]], images: Images, temperature: float | None
) -> Columns:
    """Return this process's rows. A batch's logits are dropped once it is summarised."""
    # Filled in place: small tensors kept from every batch would fragment the heap without end.
    filled: dict[str, torch.Tensor] = {}
    count = 0
    for rows, logits in stream:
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


def merge(shares: Sequence[Columns]) -> Columns:
    """Return the rows of all processes, in sample order."""
    columns = {name: np.concatenate([s[name] for s in shares if s]) for name in shares[0]}
    order = np.argsort(columns["sample_id"])
    return {name: values[order] for name, values in columns.items()}


def as_table(
    columns: Columns, condition: Condition, checkpoint: Checkpoint, batching: Batching
) -> pa.Table:
    # Built from buffers, since `pa.array` would cost every job half a second to import pandas.
    count = len(columns["sample_id"])
    numbers = columns | {"severity": np.full(count, condition.severity)}
    names = {
        "split": condition.split,
        "corruption": condition.corruption,
        "checkpoint": checkpoint,
        "batching": batching,
    }
    words = table_from_rows([names], pa.schema(dict.fromkeys(names, pa.string())))

    def array(field: pa.Field) -> pa.Array:
        if field.name in names:
            zeros, word = pa.py_buffer(bytes(count)), words[field.name].chunk(0)
            return pa.DictionaryArray.from_buffers(field.type, count, [None, zeros], word)
        if field.name not in numbers:
            return pa.nulls(count, field.type)
        values = numbers[field.name].astype(NUMPY_TYPES[field.type])
        return pa.Array.from_buffers(field.type, count, [None, pa.py_buffer(values)])

    return pa.Table.from_arrays([array(field) for field in PREDICTIONS], schema=PREDICTIONS)
