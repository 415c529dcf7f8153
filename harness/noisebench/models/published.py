"""What timm publishes about a model: its preprocessing, its weights and their classes."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from noisebench.errors import UserError, suggest
from noisebench.suite.specs import OWN_MODELS

if TYPE_CHECKING:
    from timm.models import PretrainedCfg


def published_config(name: str) -> "PretrainedCfg":
    import timm

    if not timm.is_model(name):
        known = [*OWN_MODELS, *timm.list_models()]
        raise UserError(f"unknown model '{name}'. {suggest(name.partition('.')[0], known)}")
    try:
        return timm.get_pretrained_cfg(name) or timm.models.PretrainedCfg()
    except RuntimeError:
        tags = timm.list_pretrained(f"{name.partition('.')[0]}.*")
        raise UserError(f"timm has no weights named '{name}'. {suggest(name, tags)}") from None


def _hub_file(name: str) -> tuple[str, str]:
    config = published_config(name)
    if not config.hf_hub_id:
        raise UserError(f"timm publishes no weights for '{name}'. Use `pretrained: false`.")
    return config.hf_hub_id, "model.safetensors"


def cached_weights(name: str) -> Path | None:
    """Return the published weights if Hugging Face's cache holds them, without the network."""
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(*_hub_file(name))
    return Path(found) if isinstance(found, str) else None


def fetch_weights(name: str) -> None:
    from huggingface_hub import hf_hub_download

    repository, file = _hub_file(name)
    try:
        hf_hub_download(repository, file)
    except Exception as error:
        raise UserError(
            f"could not download {file} of {repository} from Hugging Face "
            f"({str(error).splitlines()[0]}). Check the connection, or point HF_HOME at a cache "
            "that holds it."
        ) from error


@cache
def published_outputs(name: str, classes: tuple[str, ...]) -> tuple[int, ...] | None:
    """Return the published head's output for each class, if all are its WordNet ids."""
    from timm.data import ImageNetInfo, infer_imagenet_subset

    subset = infer_imagenet_subset(published_config(name).to_dict())
    wordnet_ids = ImageNetInfo(subset).label_names() if subset else []
    output_of = {wordnet_id: output for output, wordnet_id in enumerate(wordnet_ids)}
    return tuple(output_of[name] for name in classes) if set(classes) <= set(output_of) else None
