"""What a suite leaves open, filled in to suit its data."""

from typing import TYPE_CHECKING, Any

from noisebench.suite.cards import Cards
from noisebench.suite.recipe import IMAGENET_NORMALIZATION, Recipe
from noisebench.suite.schema import Suite
from noisebench.suite.specs import OWN_MODELS, SMALL_RESNET, Dataset, Preprocessing

if TYPE_CHECKING:
    from timm.models import PretrainedCfg

LEARNING_RATES = {"sgd": 0.1, "adam": 1e-3, "adamw": 1e-3}
WEIGHT_DECAYS = {"sgd": 5e-4, "adam": 0.0, "adamw": 0.05}


def with_defaults(recipe: Recipe, suite: Suite, cards: Cards) -> Recipe:
    """Fill in `recipe`, which is the suite's with the changes of one entry."""
    model, dataset = cards.model, cards.inputs.dataset
    defaults = {
        # A rate that trains from scratch would wipe out starting weights.
        "lr": LEARNING_RATES[recipe.optimizer] / (10 if model.weights else 1),
        "weight_decay": WEIGHT_DECAYS[recipe.optimizer],
        "crop": "pad" if thumbnail_side(dataset) else "random_resized",
        "flip": dataset.flip,
        "image_size": model.preprocessing.size,
        "test_crop": model.preprocessing.crop,
    }
    filled: dict[str, Any] = {k: v for k, v in defaults.items() if getattr(recipe, k) is None}
    # At the head's rate, SGD can wreck starting weights (docs/adaptation.md). The suite's own `lr`
    # decides, so that an entry or a search that changes `lr` changes nothing else.
    has_default_rates = (
        suite.recipe.lr is None and "backbone_lr_scale" not in recipe.model_fields_set
    )
    fine_tunes = model.weights and recipe.trains and recipe.optimizer == "sgd"
    if cards.version > 1 and fine_tunes and has_default_rates:
        filled["backbone_lr_scale"] = 0.1
    return recipe.model_copy(update=filled)


def thumbnail_side(dataset: Dataset) -> int | None:
    if dataset.version > 1:
        return dataset.thumbnail_side and max(8, dataset.thumbnail_side)
    splits = [*dataset.splits.values(), *(domain.whole for domain in dataset.domains.values())]
    sides = [min(split.thumbnail) for split in splits if split.thumbnail]
    return max(8, *sides) if len(sides) == len(splits) else None


def _photo_side(model: str) -> int:
    return 64 if model == SMALL_RESNET else 32 if model in OWN_MODELS else 224


def preprocessing_for(
    suite: Suite, dataset: Dataset, config: "PretrainedCfg | None" = None
) -> Preprocessing:
    """`config` is what timm publishes, if the model is one of timm's."""
    side = thumbnail_side(dataset)
    own: dict[str, Any] = {
        "size": side or _photo_side(suite.model),
        "crop": 0.875,
        "squash": suite.recipe.squash,
        "interpolation": "bilinear",
        **IMAGENET_NORMALIZATION.model_dump(),
    }
    if config:
        if suite.pretrained or config.fixed_input_size or not side:
            own["size"] = config.input_size[-1]
        interpolation = "bilinear" if config.interpolation == "bilinear" else "bicubic"
        own |= {"crop": config.crop_pct, "interpolation": interpolation}
        own |= {"mean": config.mean, "std": config.std}
        if "squash" not in suite.recipe.model_fields_set:
            own |= {"squash": config.crop_mode == "squash", "border": config.crop_mode == "border"}
    own |= suite.recipe.normalize.model_dump() if suite.recipe.normalize else {}
    own["size"] = suite.recipe.image_size or own["size"]
    # A thumbnail has no margin to crop.
    own["crop"] = suite.recipe.test_crop or (1.0 if side else min(1.0, own["crop"]))
    return Preprocessing(**own)
