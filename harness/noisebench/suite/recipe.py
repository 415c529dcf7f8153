"""How a model is trained. A key left out takes a default that suits the model and the data."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from noisebench.errors import UserError
from noisebench.suite.documents import Strict, validate

MAX_IMAGE_SIZE = 2048
# These decide what the test images look like and which weights are ranked, so one entry of a
# suite cannot change them.
SHARED_KEYS = ("image_size", "test_crop", "squash", "normalize", "checkpoint")
_REPLACES = {"epochs": "steps", "warmup_epochs": "warmup_steps", "warmup_steps": "warmup_epochs"}

Fraction = Annotated[float, Field(ge=0, lt=1)]
# The validation metric that picks the ranked checkpoint.
CheckpointRule = Literal["nll_scaled", "nll", "top1", "last"]


class Normalization(Strict):
    """The mean and standard deviation of each channel, for pixels from 0 to 1."""

    mean: tuple[float, float, float]
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat]

    @model_validator(mode="before")
    @classmethod
    def _from_short_forms(cls, given: Any) -> Any:
        if given == "imagenet":
            return {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
        if not isinstance(given, dict):
            raise ValueError("write `imagenet`, or {mean: [r, g, b], std: [r, g, b]}.")
        lists = {k: v if isinstance(v, list | tuple) else [v] for k, v in given.items()}
        return {key: values * 3 if len(values) == 1 else values for key, values in lists.items()}

    @model_validator(mode="after")
    def _check_scale(self) -> Self:
        if max(*self.mean, *self.std) > 1:
            raise ValueError("these are for pixels from 0 to 1. Divide them by 255.")
        return self


IMAGENET_NORMALIZATION = Normalization.model_validate("imagenet")


class Recipe(Strict):
    epochs: NonNegativeInt = 20
    steps: PositiveInt | None = None
    batch_size: PositiveInt = 128
    accumulate: PositiveInt = 1

    optimizer: Literal["sgd", "adam", "adamw"] = "sgd"
    lr: PositiveFloat | None = None
    backbone_lr_scale: PositiveFloat = 1.0
    momentum: Fraction = 0.9
    nesterov: bool = False
    weight_decay: NonNegativeFloat | None = None
    decay_norms_and_biases: bool = True
    clip_grad_norm: PositiveFloat | None = None

    schedule: Literal["cosine", "multistep", "inverse", "constant"] = "cosine"
    warmup_epochs: NonNegativeFloat = 0.0
    warmup_steps: NonNegativeInt = 0
    min_lr: NonNegativeFloat = 0.0
    milestones: tuple[PositiveInt, ...] = ()
    lr_decay: PositiveFloat = 0.1

    image_size: Annotated[int, Field(ge=8, le=MAX_IMAGE_SIZE)] | None = None
    crop: Literal["pad", "random_resized", "resize_crop", "none"] | None = None
    min_crop_area: Annotated[float, Field(gt=0, le=1)] = 0.08
    flip: bool | None = None
    test_crop: Annotated[float, Field(gt=0, le=1)] | None = None
    squash: bool = False
    normalize: Normalization | None = None

    label_smoothing: Fraction = 0.0
    rand_augment: str | None = None
    mixup: NonNegativeFloat = 0.0
    cutmix: NonNegativeFloat = 0.0
    random_erasing: Fraction = 0.0
    drop_path: Fraction = 0.0

    checkpoint: CheckpointRule | None = None

    precision: Literal["auto", "mixed", "float32", "bfloat16"] = "auto"
    devices: Annotated[int, Field(ge=1, le=64)] = 1
    compile: bool = False

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if (self.schedule == "multistep") != bool(self.milestones):
            raise ValueError("`schedule: multistep` and `milestones` go together. Give both.")
        if self.warmup_epochs and self.warmup_steps:
            raise ValueError("give `warmup_epochs` or `warmup_steps`, not both.")
        if self.batch_size < 2 * self.accumulate * self.devices:
            raise ValueError(
                f"`batch_size: {self.batch_size}` leaves under two images for each forward pass "
                f"({self.accumulate} a step, on {self.devices} device(s)). Raise it."
            )
        if self.nesterov and not self.momentum:
            raise ValueError("`nesterov` needs a `momentum` above 0.")
        return self

    @property
    def trains(self) -> bool:
        return bool(self.steps or self.epochs)

    def check_schedule(self, images: int) -> None:
        """Refuse a schedule that training on so many images would end before it has begun."""
        steps_per_epoch = max(1, images // self.batch_size)
        steps = self.steps or self.epochs * steps_per_epoch
        warmup = self.warmup_steps or round(self.warmup_epochs * steps_per_epoch)
        if warmup > steps:
            raise UserError(
                f"the warm-up takes {warmup:,} steps and training only {steps:,}, so `lr` is never "
                f"reached. Lower `{'warmup_steps' if self.warmup_steps else 'warmup_epochs'}`."
            )
        if self.milestones and min(self.milestones) * steps_per_epoch >= steps:
            raise UserError(
                f"training ends after {steps / steps_per_epoch:g} epochs, before any of its "
                "`milestones`. Lower them, or use `schedule: constant`."
            )

    def changed(self, changes: Mapping[str, object], origin: object) -> "Recipe":
        return validate(Recipe, merge_recipes(self.model_dump(exclude_unset=True), changes), origin)


def merge_recipes(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return `base` with `changes`. A change also replaces other ways of saying the same thing."""
    replaced = {_REPLACES.get(key) for key, value in changes.items() if value is not None}
    if changes.get("schedule") not in (None, "multistep"):
        replaced.add("milestones")
    return {key: value for key, value in base.items() if key not in replaced} | dict(changes)
