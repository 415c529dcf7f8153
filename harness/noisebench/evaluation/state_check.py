"""Scoring rule 3: users' code must not carry anything from one test image to another."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from noisebench.data.batching import Images
from noisebench.evaluation.audit import TOLERANCE
from noisebench.evaluation.predictor import Predictor, Stream
from noisebench.models.method_calls import MethodFailed

# Of each set: images spread over it, its last images, and the most that are scored a third time.
SPREAD, LATE, CONFIRMED = 24, 8, 3
TOLERANCES = {"float32": TOLERANCE, "bfloat16": 0.03}
CAUSE = (
    "an image scores differently by itself than after other test images. The method or the model "
    "keeps state between images, or draws from a random generator of its own."
)


class StateCheck:
    """Scores images again in a fresh copy of the code, which `fresh` imports and builds anew.

    State that lies outside the user's files outlives that. It shows in the `controls`, which are
    scored before the code has seen any other image, and again after each set.
    """

    def __init__(self, fresh: Callable[[], Predictor], controls: torch.Tensor) -> None:
        self.fresh, self.controls = fresh, controls
        self.control_logits = self._score_controls(fresh())

    def _score_controls(self, predictor: Predictor) -> torch.Tensor:
        predictor = replace(predictor, per_sample_forward=True)  # whatever the audit has found
        return predictor.logits(self.controls, list(range(len(self.controls))), alone=True)

    def watch(self, stream: Stream, images: Images) -> Stream:
        """Pass on a set's batches of rows and logits, and raise MethodFailed after a leak."""
        count = len(images)
        # Not evenly spread, or they could all miss what a method does periodically.
        spread = np.random.default_rng(0).choice(count, min(count, SPREAD), replace=False)
        sample = np.union1d(spread, np.arange(count)[-LATE:])
        seen: list[tuple[np.ndarray, int, torch.Tensor]] = []
        for rows, logits in stream:
            places = np.flatnonzero(np.isin(rows, sample)).tolist()
            seen += [(rows, place, logits[place].clone()) for place in places]
            yield rows, logits
        predictor = self.fresh()
        if _change(self._score_controls(predictor), self.control_logits).max() > TOLERANCE:
            raise MethodFailed(CAUSE)
        if seen:
            self._score_again(predictor, images, seen[::-1])

    def _score_again(
        self, predictor: Predictor, images: Images, seen: list[tuple[np.ndarray, int, torch.Tensor]]
    ) -> None:
        precision = predictor.network.run.recipe.precision
        sample = np.array([rows[place] for rows, place, _ in seen])
        inputs, scored = torch.cat([*images.inputs([sample])]), torch.stack([s[2] for s in seen])
        size = predictor.spec.batch_size
        with predictor.devices.autocast(precision):
            parts = zip(inputs.split(size), torch.from_numpy(sample).split(size), strict=True)
            again = torch.cat([predictor.logits(x, ids.tolist(), alone=True) for x, ids in parts])
        changes = _change(again, scored)
        # Another batch shape rounds differently, which a threshold in a method can magnify. So a
        # suspect is judged in a batch of its old shape that holds only copies of itself.
        for index in changes.argsort(descending=True)[:CONFIRMED].tolist():
            if changes[index] > TOLERANCES[precision]:
                rows, place, logits = seen[index]
                predictor, copies = self.fresh(), inputs[[index] * len(rows)]
                with predictor.devices.autocast(precision):
                    alone = predictor.logits(copies, rows.tolist(), alone=True)[place]
                if _change(alone, logits) > TOLERANCES[precision]:
                    raise MethodFailed(CAUSE)


def _change(logits: torch.Tensor, before: torch.Tensor) -> torch.Tensor:
    """Return each image's largest change, relative to its largest logit or to 1."""
    return (logits - before).abs().amax(-1) / before.abs().amax(-1).clamp_min(1)
