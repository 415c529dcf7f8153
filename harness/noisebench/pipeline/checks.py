"""Trying a suite's model, sites and algorithms before anything trains. Passes are remembered."""

from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from torch import nn

from noisebench import versions
from noisebench.data.augment import rand_augment
from noisebench.data.pack import Pack
from noisebench.errors import UserError, suggest
from noisebench.files import write_text
from noisebench.hashing import digest
from noisebench.locations import cache_folder
from noisebench.models.backbones import build_backbone
from noisebench.models.probe import SiteProbe
from noisebench.models.published import published_config
from noisebench.models.sites import find_sites
from noisebench.models.weights import read_weights
from noisebench.noise import Method, find_method
from noisebench.pipeline.model_choice import ModelChoice
from noisebench.results.metrics import METRICS
from noisebench.seeding import seed_everything
from noisebench.suite.benchmark import SearchRange
from noisebench.suite.expand import Expansion
from noisebench.suite.recipe import Recipe
from noisebench.suite.schema import MethodEntry, Suite
from noisebench.suite.settings import choices_of, list_settings
from noisebench.suite.specs import BASELINE, PLAIN_ALGORITHM, NoiseSpec, RunSpec
from noisebench.suite.tasks import TaskData
from noisebench.training.algorithms import AlgorithmPlugin, find_algorithm
from noisebench.training.algorithms.base import Problem

VERSION = 2  # raise it when a check gets stricter, so that remembered passes no longer count


class Plugins(NamedTuple):
    methods: dict[str, Method]
    algorithms: dict[str, AlgorithmPlugin]


def find_plugins(suite: Suite) -> Plugins:
    """Return the suite's methods and algorithms, having checked all that needs no model."""
    methods = {name: find_method(name) for name in suite.method_names}
    algorithms = {name: find_algorithm(name) for name in suite.algorithms}
    for name, algorithm in algorithms.items():
        algorithm.resolve_options(suite.algorithms[name].options)
    for name in suite.margin.keys() - METRICS.keys():
        raise UserError(f"margin: unknown metric '{name}'. {suggest(name, METRICS)}")
    adapting = [name for name in algorithms if name != PLAIN_ALGORITHM]
    for setting in list_settings(suite, methods):
        entry = setting.entry
        created = [methods[n.method].create(n.strength, n.options) for n in setting.noises]
        losses = sum(n.overrides("training_loss") for n in created if entry.active != "test")
        if losses > 1:
            raise UserError(f"'{entry.row}' combines two methods that each have a `training_loss`.")
        if adapting and losses:
            raise UserError(
                f"'{entry.row}' has a `training_loss`, and '{adapting[0]}' has its own forward "
                f"pass and loss too. Use it with `{PLAIN_ALGORITHM}`, or write the method's term "
                "in `loss`, which works with every algorithm."
            )
    return Plugins(methods, algorithms)


class ModelChecks:
    """Tries a model, and what a suite does with it."""

    def __init__(self, model: ModelChoice, plugins: Plugins, snapshots: Path) -> None:
        self.model, self.spec, self.plugins, self.snapshots = model, model.spec, plugins, snapshots
        self._once(lambda: self._probe, "model")
        if self.spec.pretrained:
            self._once(self._check_published_weights, "weights")
        for spec in (spec for row in model.checkpoints.values() for spec in row):
            build = partial(build_backbone, spec, snapshots, model.files[spec.weights])
            self._once(build, spec.model_dump())

    def check_expansion(self, expansion: Expansion) -> None:
        for each in expansion.planned:
            _check_training_images(each.run)
        _check_released_size(expansion.planned[0].data, self.spec.preprocessing.size)
        for run in {each.run.algorithm: each.run for each in expansion.planned}.values():
            subject = (run.algorithm, run.algorithm_version, run.algorithm_options)
            self._once(partial(self._check_algorithm, run), *subject)
        for recipe in {each.run.recipe for each in expansion.planned}:
            self._once(partial(self._check_recipe, recipe), recipe.drop_path, recipe.rand_augment)
        for setting in expansion.settings:
            for noise in setting.noises:
                self.check_noise(noise, setting.entry)

    def search_ranges(self, suite: Suite) -> dict[str, SearchRange]:
        """Return each method's range, without the stages that this model lacks or would ignore."""
        ranges = {name: method.search_range for name, method in self.plugins.methods.items()}
        for entry, part in ((each, part) for each in suite.entries for part in each.parts):
            if part.name == BASELINE or part.stages:
                continue
            declared, refusals = ranges[part.name], {}
            every = {"stages": declared.stages, "strengths": declared.strengths[1:]}
            method = self.plugins.methods[part.name]
            for noise, _ in choices_of(part.model_copy(update=every), method, suite):
                try:
                    self.check_noise(noise, entry)
                except UserError as error:
                    refusals[noise.stage] = error
            if not (stages := tuple(each for each in declared.stages if each not in refusals)):
                raise UserError(f"{refusals[declared.stages[0]]} Or give the entry `stages`.")
            ranges[part.name] = declared.model_copy(update={"stages": stages})
        return ranges

    def check_noise(self, spec: NoiseSpec, entry: MethodEntry) -> None:
        def check() -> bool:
            method = self.plugins.methods[spec.method]
            # Strength 0 is a fair control, and a faint strength proves nothing about a site.
            noise = method.create(max(spec.strength, method.default_strength), spec.options)
            noise.active = entry.active
            sites = find_sites(self._probe.backbone, spec.stage, self.spec.sites)
            return not noise.strength or self._probe.check(noise, sites, entry.active != "test")

        try:
            self._once(check, spec.model_dump(exclude={"strength"}), entry.active)
        except UserError as error:
            where = f"'{entry.row}' at stage '{spec.stage}' of {self.spec.name}"
            raise UserError(f"{where}: {error}") from None

    def _once(self, check: Callable[[], object], *subject: object) -> None:
        name = digest(VERSION, versions.TRAINING, self.spec.model_dump(), subject)
        # A check that could not finish gives False, and is made again the next time.
        if not (passed := cache_folder() / "checks" / name).exists() and check() is not False:
            write_text(passed, "")

    def _build(self, drop_path: float = 0.0) -> nn.Module:
        seed_everything(0)
        # Published weights are slow to load, and fit at their own image size; a user's may not.
        weights = None if self.spec.pretrained else self.model.weights_file
        unordered = self.spec.model_copy(update={"class_logits": None})
        return build_backbone(unordered, self.snapshots, weights, drop_path)

    @cached_property
    def _probe(self) -> SiteProbe:
        return SiteProbe(self._build(), self.spec.preprocessing.size, self.spec.classes)

    def _check_published_weights(self) -> None:
        spec, file = self.spec, self.model.weights_file
        own, size = published_config(spec.name).input_size[-1], spec.preprocessing.size
        assert file
        try:
            if size == own:
                read_weights(file, spec.weights)
            else:
                build_backbone(spec, self.snapshots, file)
        except RuntimeError as error:
            raise UserError(
                f"timm cannot fit the weights of {spec.name} to {size} px. Set `image_size: {own}`."
            ) from error

    def _check_algorithm(self, run: RunSpec) -> None:
        algorithm = self.plugins.algorithms[run.algorithm]
        algorithm.create(self._build(), Problem(self.spec.classes, 1), run.algorithm_options)

    def _check_recipe(self, recipe: Recipe) -> None:
        if recipe.drop_path:
            self._build(recipe.drop_path)
        if recipe.rand_augment:
            try:
                rand_augment(recipe.rand_augment, self.spec.preprocessing)
            except (AssertionError, ValueError):
                raise UserError(
                    f"timm cannot read `rand_augment: {recipe.rand_augment}`. "
                    "Write it like rand-m9-mstd0.5-inc1."
                ) from None


def _check_released_size(data: TaskData, size: int) -> None:
    """Scoring rule 8: resizing would smooth away part of a corruption."""
    last = data.task.conditions[-1]
    is_photo = last.origin == "released" and not data.test.thumbnail
    if is_photo and (stored := Pack(last.data).image(0).size) != (size, size):
        raise UserError(
            f"the released corruptions are {stored[0]}x{stored[1]} px and are never resized, but "
            f"the model takes {size} px. Change `image_size`, or use `origin: generated`."
        )


def _check_training_images(run: RunSpec) -> None:
    for split in filter(None, (run.train, run.unlabelled)):
        if split.n < (fewest := 2 * run.recipe.accumulate * run.recipe.devices):
            raise UserError(f"{split.n} images are too few to train on: a step takes {fewest}.")
    if run.train:
        run.recipe.check_schedule(run.train.n)
