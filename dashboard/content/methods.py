"""What each method does to a feature map."""

import base64
import io
import json

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from dashboard.blocks import Blocks, Card, Note
from dashboard.selection import Selection
from noisebench.results.previews import Preview, preview_key, read_previews
from noisebench.suite.specs import Options, Trial

ACTIVATIONS = ("#10203a", "#3f90da", "#fff6d0")
CHANGES = ("#542788", "#f4f4f2", "#b35806")


def blocks(selection: Selection) -> Blocks:
    benchmark = selection.benchmark
    previews = {
        key: preview
        for folder in selection.results.folders
        for key, preview in read_previews(folder).items()
    }
    trials: dict[str, list[Trial]] = {}
    for trial in benchmark.trials:
        if trial.label in selection.labels:
            trials.setdefault(trial.label, []).append(trial)
    yield Note(
        "Each method was applied to the same made-up feature map, at a strength that can be seen. "
        "The rows are two channels of one image. Brighter is more active; in the change, orange "
        "is more and purple is less."
    )
    yield [
        _card(selection, each, previews.get(preview_key(benchmark, each[0])))
        for each in trials.values()
    ]


def _card(selection: Selection, trials: list[Trial], preview: Preview | None) -> Card:
    first = trials[0]
    method = selection.benchmark.methods[first.method]
    facts = {
        "Method": f"{first.method}, {'built in' if method.builtin else 'a plugin'}",
        "Options": _spelled(first.options),
        "Recipe": _spelled(first.recipe_changes),
    }
    if first.stage:
        strengths = sorted({trial.strength for trial in trials})
        facts["Strengths run"] = ", ".join(f"{each:g}" for each in strengths)
        facts["Stages run"] = ", ".join(dict.fromkeys(trial.stage for trial in trials))
    pictures = {}
    if preview is None:
        facts["Picture"] = "none is stored"
    else:
        if first.stage:
            facts["Pictured at"] = f"strength {preview.strength:.2g}"
        top = 1.25 * preview.clean.max()
        change = preview.noisy - preview.clean
        pictures = {
            "before": _pictures(preview.clean / top, ACTIVATIONS),
            "after": _pictures(preview.noisy / top, ACTIVATIONS),
            "change": _pictures(0.5 + change / top, CHANGES),
        }
    facts = {name: fact for name, fact in facts.items() if fact}
    colour = selection.palette.colours[first.label]
    return Card(first.label, colour, method.description, facts, pictures)


def _spelled(options: Options) -> str:
    return ", ".join(f"{name}: {json.dumps(value)}" for name, value in options.items())


def _pictures(channels: NDArray[np.floating], colours: tuple[str, str, str]) -> list[str]:
    """A PNG for each channel, whose values from 0 to 1 run through `colours`."""
    addresses = []
    for channel in channels:
        grey = Image.fromarray((255 * channel.clip(0, 1)).astype(np.uint8))
        png = io.BytesIO()
        ImageOps.colorize(grey, colours[0], colours[2], colours[1]).save(png, "PNG")
        addresses.append(f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}")
    return addresses
