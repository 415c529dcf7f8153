"""Trying a suite's model, sites and algorithms before anything trains. Passes are remembered."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from torch import nn

from noisebench import versions
from noisebench.data.augment import rand_augment
from noisebench.errors import UserError
from noisebench.files import write_text
from noisebench.hashing import digest
from noisebench.locations import cache_folder
from noisebench.models.backbones import build_backbone, read_weights
from noisebench.models.probe import SiteProbe
from noisebench.models.published import published_config
from noisebench.models.sites import find_sites
from noisebench.pipeline.model_choice import ModelChoice
from noisebench.pipeline.settings import Setting
from noisebench.seeding import seed_everything
from noisebench.suite.recipe import Recipe
from noisebench.suite.schema import AlgorithmEntry
from noisebench.suite.specs import PLAIN_ALGORITHM, Options
from noisebench.training.algorithms import AlgorithmPlugin, find_algorithm
from noisebench.training.algorithms.base import Problem

VERSION = 2  # raise it when a check gets stricter, so that remembered passes no longer count


def check_before_training(
    model: ModelChoice,
    settings: Sequence[Setting],
    algorithms: Sequence[AlgorithmEntry],
    recipes: Sequence[Recipe],
    snapshots: Path,
) -> None:
    spec = model.spec

    def once(check: Callable[[], object], *subject: object) -> None:
        passed = (
            cache_folder()
            / "checks"
            / digest(VERSION, versions.TRAINING, spec.model_dump(), subject)
        )
        # A check that could not finish gives False, and is made again the next time.
        if not passed.exists() and check() is not False:
            write_text(passed, "")

    def build(drop_path: float = 0.0) -> nn.Module:
        seed_everything(0)
        # Published weights are slow to load, and fit at their own image size; a user's may not.
        weights = None if spec.pretrained else model.weights_file
        unordered = spec.model_copy(update={"class_logits": None})
        return build_backbone(unordered, snapshots, weights, drop_path)

    @cache
    def probe() -> SiteProbe:
        return SiteProbe(build(), spec.preprocessing.size, spec.classes)

    def check_published_weights() -> None:
        own, size = published_config(spec.name).input_size[-1], spec.preprocessing.size
        assert model.weights_file
        try:
            if size == own:
                read_weights(model.weights_file, spec.weights)
            else:
                build_backbone(spec, snapshots, model.weights_file)
        except RuntimeError as error:
            raise UserError(
                f"timm cannot fit the weights of {spec.name} to {size} px. Set `image_size: {own}`."
            ) from error

    def check_algorithm(algorithm: AlgorithmPlugin, options: Options) -> None:
        algorithm.create(build(), Problem(spec.classes, 1), options)

    def check_recipe(recipe: Recipe) -> None:
        if recipe.drop_path:
            build(recipe.drop_path)
        if recipe.rand_augment:
            try:
                rand_augment(recipe.rand_augment, spec.preprocessing)
            except (AssertionError, ValueError):
                raise UserError(
                    f"timm cannot read `rand_augment: {recipe.rand_augment}`. "
                    "Write it like rand-m9-mstd0.5-inc1."
                ) from None

    def check_setting(setting: Setting, strength: float) -> bool:
        assert setting.noise
        noise = setting.method.create(strength, setting.noise.options)
        noise.active = setting.entry.active
        try:
            sites = find_sites(probe().backbone, setting.noise.stage, spec.sites)
            return not strength or probe().check(noise, sites, training=noise.active != "test")
        except UserError as error:
            where = f"'{setting.entry.row}' at stage '{setting.noise.stage}' of {spec.name}"
            raise UserError(f"{where}: {error}") from None

    _check_training_losses(settings, algorithms)
    once(probe, "model")
    if spec.pretrained:
        once(check_published_weights, "weights")
    for entry in algorithms:
        algorithm = find_algorithm(entry.name)
        check = partial(check_algorithm, algorithm, entry.options)
        once(check, entry.name, algorithm.version, entry.options)
    for recipe in recipes:
        once(partial(check_recipe, recipe), recipe.drop_path, recipe.rand_augment)
    for setting in settings:
        if setting.noise:
            # Strength 0 is a fair control, and a faint strength proves nothing about a site.
            strength = max(setting.noise.strength, setting.method.default_strength)
            subject = setting.noise.model_dump(exclude={"strength"})
            once(partial(check_setting, setting, strength), subject, setting.entry.active)


def _check_training_losses(
    settings: Sequence[Setting], algorithms: Sequence[AlgorithmEntry]
) -> None:
    adapting = [entry.name for entry in algorithms if entry.name != PLAIN_ALGORITHM]
    for setting in settings:
        own_loss = setting.method.noise.overrides("training_loss")
        if adapting and own_loss and setting.entry.active != "test":
            raise UserError(
                f"'{setting.entry.row}' has a `training_loss`, and '{adapting[0]}' has its own "
                f"forward pass and loss too. Use it with `{PLAIN_ALGORITHM}`, or write the "
                "method's term in `loss`, which works with every algorithm."
            )
