"""A trained model, for a user's own code."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from PIL import Image
from torch import nn

from noisebench.data.augment import Normaliser
from noisebench.data.images import upright_rgb
from noisebench.data.photos import centre_view
from noisebench.errors import UserError, suggest
from noisebench.evaluation.evaluator import read_trained
from noisebench.locations import snapshots_folder
from noisebench.models.backbones import build_backbone
from noisebench.results.aggregate import setting_id
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.loading import load_benchmarks, no_results
from noisebench.results.runs import RunFolder
from noisebench.seeding import CPU
from noisebench.suite.benchmark import Trial
from noisebench.suite.specs import BASELINE, PLAIN_ALGORITHM, Checkpoint, Preprocessing
from noisebench.training.algorithms import load_algorithm
from noisebench.training.algorithms.base import Problem

Value = TypeVar("Value")


@dataclass(frozen=True)
class Preprocess:
    """Turns a Pillow image into the model's input, as the test images were."""

    spec: Preprocessing
    classes: tuple[str, ...]  # the names of the model's first outputs

    def __call__(self, image: Image.Image) -> torch.Tensor:
        pixels = torch.from_numpy(np.array(centre_view(upright_rgb(image.copy()), self.spec)))
        return Normaliser(self.spec, CPU)(pixels[None])[0]


def load_model(
    results: str | Path = "results",
    *,
    benchmark: str | None = None,
    label: str = BASELINE,
    seed: int | None = None,
    checkpoint: Checkpoint | None = None,
    algorithm: str | None = None,
    source: str | None = None,
    target: str | None = None,
) -> tuple[nn.Module, Preprocess]:
    """Return the model behind a leaderboard's row, in eval mode and without noise, and its
    preprocessing. By default it is the row's first seed, at the ranked checkpoint.

    A model or an algorithm of your own is imported from the results folder, so trust that folder.
    """
    results = Path(results).expanduser()
    loaded = {each.benchmark.name: each for each in load_benchmarks([results])}
    if not loaded:
        raise no_results([results])
    board = Leaderboard(loaded[_one("benchmark", benchmark, [*loaded])])
    chosen = board.settings.index[board.settings["chosen"]]
    trials = [trial for trial in board.benchmark.trials if setting_id(trial) in chosen]
    given = {"label": label, "algorithm": algorithm, "source": source, "target": target}
    for name, value in (given | {"seed": seed}).items():
        values = [getattr(trial, name) for trial in trials]
        value = _one(name, values[0] if name == "seed" and seed is None else value, values)
        trials = [trial for trial in trials if getattr(trial, name) == value]
    if len(trials) > 1:
        raise UserError(f"'{label}' has several settings, and no validation data has picked one.")
    if checkpoint not in (None, "best", "last"):
        raise UserError(f"there is no checkpoint '{checkpoint}'. Choose 'best' or 'last'.")
    model, spec = _build(results, trials[0], checkpoint or board.benchmark.ranked_checkpoint)
    return model.eval(), Preprocess(spec, board.benchmark.dataset.classes)


def _one(name: str, given: Value | None, values: list[Value]) -> Value:
    distinct = list(dict.fromkeys(values))
    if given is None and len(distinct) == 1:
        return distinct[0]
    if given is None:
        raise UserError(f"say which `{name}`: {', '.join(map(repr, distinct))}.")
    if given not in distinct:
        raise UserError(f"there is no {name} {given!r}. {suggest(str(given), map(str, distinct))}")
    return given


def _build(results: Path, trial: Trial, checkpoint: Checkpoint) -> tuple[nn.Module, Preprocessing]:
    if trial.ensemble > 1:
        raise UserError(f"'{trial.label}' is an ensemble. Load its members by their row and seeds.")
    folder = RunFolder(results, trial.run_id)
    record = folder.record()
    if not record or record.status != "ok":
        raise UserError(f"{folder.path}: this run has no weights, since it did not finish.")
    run, snapshots = record.spec, snapshots_folder(results)
    if not run.recipe.trains:
        raise UserError(f"'{trial.label}' was not trained here, so its weights are your own file.")
    weights = read_trained(folder, record, checkpoint)
    with torch.random.fork_rng([]):  # the caller's random numbers stay as they were
        backbone = build_backbone(run.model, snapshots, None, run.recipe.drop_path)
        problem = Problem(run.model.classes, run.unlabelled.n if run.unlabelled else 0)
        plugin = load_algorithm(run.algorithm, run.algorithm_version, snapshots)
        learner = plugin.create(backbone, problem, run.algorithm_options)
    nn.ModuleDict({"algorithm": learner}).load_state_dict(
        {name: tensor for name, tensor in weights.items() if name.startswith("algorithm.")}
    )
    return backbone if run.algorithm == PLAIN_ALGORITHM else learner, run.model.preprocessing
