"""Expanding a suite on this machine: with its data, its model and its plugins as they are now."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from noisebench.errors import UserError
from noisebench.files import write_text
from noisebench.locations import snapshots_folder
from noisebench.pipeline.checks import ModelChecks, Plugins, find_plugins
from noisebench.pipeline.inputs import inputs_at_hand, prepare_inputs
from noisebench.pipeline.model_choice import ModelChoice, check_model, choose_model, refuse_guesses
from noisebench.pipeline.work import Request
from noisebench.results.aggregate import benchmark_folder
from noisebench.results.rounds import evidence_in
from noisebench.sources.snapshots import write_snapshot
from noisebench.suite.benchmark import Benchmark, SearchRange
from noisebench.suite.cards import Cards, Inputs
from noisebench.suite.expand import Expansion, PlannedTrial, expand
from noisebench.suite.loading import SuiteFile, shipped_suites
from noisebench.suite.settings import Setting
from noisebench.suite.stand_ins import stand_in_dataset, with_stand_ins
from noisebench.training.devices import choose_precision


@dataclass(frozen=True)
class Resolved:
    benchmark: Benchmark
    planned: list[PlannedTrial]
    weights_files: dict[str | None, Path]  # by `ModelSpec.weights`
    cards: Cards
    most_trials: int  # of all rounds
    settings: Sequence[Setting]

    @property
    def is_final(self) -> bool:
        """False where more may follow once these trials have ended."""
        return not self.benchmark.growing


def resolve(
    file: SuiteFile,
    request: Request,
    snapshots: Path | None = None,
    earlier: Resolved | None = None,
) -> Resolved:
    """Plugins and model files are copied to `snapshots`, by default the results folder's. A later
    round keeps the data, the model and the plugins of the `earlier` one."""
    if earlier:
        cards, weights = earlier.cards, earlier.weights_files
    else:
        cards, weights = read_cards(file, request, snapshots)
    with file.blamed():
        expansion = expand(file.name, file.suite, cards, evidence_in(request.results))
    return Resolved(
        expansion.benchmark,
        expansion.planned,
        weights,
        cards,
        expansion.most_trials,
        expansion.settings,
    )


def read_cards(
    file: SuiteFile, request: Request, snapshots: Path | None = None
) -> tuple[Cards, dict[str | None, Path]]:
    """Prepare and check all that the suite names. Return its cards and its weights files."""
    suite, store = file.suite, snapshots or snapshots_folder(request.results)
    with file.blamed():
        _claim_name(file, request.results, writes=snapshots is None)
        check_model(file)
        plugins, inputs = find_plugins(suite), prepare_inputs(file)
        refuse_guesses(suite, inputs.dataset)
        model = choose_model(file, inputs.dataset)
        for code in filter(
            None, [model.code, *(p.code for kind in plugins for p in kind.values())]
        ):
            write_snapshot(store, code)
        checks = ModelChecks(model, plugins, store)
        ranges = checks.search_ranges(suite) if suite.tune else {}
        cards = _cards(request, inputs, model, plugins, ranges)
        checks.check_expansion(expand(file.name, suite, cards))
    return cards, model.files


def outline(file: SuiteFile, request: Request, prepares: bool = True) -> Expansion | None:
    """Expand a suite with stand-ins for the data and weights that are not here. Return None where
    only the data knows the domains."""
    suite = file.suite
    with file.blamed():
        check_model(file)
        refuse_guesses(suite)
        plugins, manifest = find_plugins(suite), file.manifest()
        inputs = inputs_at_hand(file, accepts_partial=True) if prepares else None
        if not inputs and suite.adaptation and not manifest.domains:
            return None
        inputs = inputs or Inputs(stand_in_dataset(manifest, suite))
        inputs = with_stand_ins(inputs, suite, file.released_manifest() is not None)
        model = choose_model(file, inputs.dataset, suite.model if suite.pretrained else None)
        ranges = {name: each.search_range for name, each in plugins.methods.items() if suite.tune}
        return expand(file.name, suite, _cards(request, inputs, model, plugins, ranges))


def _cards(
    request: Request,
    inputs: Inputs,
    model: ModelChoice,
    plugins: Plugins,
    ranges: dict[str, SearchRange],
) -> Cards:
    precision = partial(choose_precision, kind=request.device, on_cluster=request.on_cluster)
    seen = model.has_seen_training_data
    cards = Cards(inputs, model.spec, seen, *plugins, precision, request.devices, ranges)
    return replace(cards, checkpoints=model.checkpoints)


def _claim_name(file: SuiteFile, results: Path, writes: bool) -> None:
    """A benchmark takes its suite's name, and must not replace that of another file."""
    note, shipped = benchmark_folder(results, file.name) / "suite.txt", shipped_suites()
    if note.exists():
        path = note.read_text(encoding="utf-8")
        owner = (results.resolve() / path).resolve() if path else shipped.get(file.name)
        if owner and owner != file.path and owner.exists():
            raise UserError(
                f"{note.parent} is the benchmark of {owner}. Rename this file, or choose another "
                "--out. To replace that benchmark, delete its folder: its runs stay."
            )
    if writes:
        is_shipped = file.path == shipped.get(file.name)
        write_text(note, "" if is_shipped else os.path.relpath(file.path, results.resolve()))
