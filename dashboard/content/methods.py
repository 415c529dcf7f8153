"""What each method does to a feature map."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from dashboard.blocks import Blocks, Card, Note, link
from dashboard.library import Library
from dashboard.palette import colour_of
from dashboard.selection import Selection
from noisebench.results.leaderboard import Leaderboard
from noisebench.results.naming import describe
from noisebench.results.previews import Preview, PreviewKey, preview_key, read_previews
from noisebench.results.stores import skipping_damage
from noisebench.suite.benchmark import Benchmark, Trial

ACTIVATIONS = ("#10203a", "#3f90da", "#fff6d0")
CHANGES = ("#542788", "#f4f4f2", "#b35806")


def blocks(selection: Selection) -> Blocks:
    yield Note(
        "Each method was applied to the same made-up feature map, at a strength that can be seen. "
        "The rows are two channels of one image. Brighter is more active; in the change, orange "
        "is more and purple is less."
    )
    yield cards(selection.library, selection.board, selection.labels)


def cards(library: Library, board: Leaderboard, labels: Sequence[str]) -> list[Card]:
    """Return a card for each label, with the options of the setting that stands for it."""
    previews: dict[PreviewKey, Preview] = {}
    for folder in board.results.folders:
        with skipping_damage(library.problems):
            previews |= read_previews(folder)
    chosen = board.settings.index[board.settings["chosen"]]
    trials: dict[str, list[Trial]] = {label: [] for label in labels}
    first = [board.results.trials_by_setting[each][0] for each in chosen]
    for trial in (*first, *board.benchmark.trials, *board.benchmark.search):
        trials.get(trial.label, []).append(trial)
    return [
        _card(board.benchmark, each, previews.get(preview_key(board.benchmark, each[0])))
        for each in trials.values()
        if each
    ]


def _card(benchmark: Benchmark, trials: list[Trial], preview: Preview | None) -> Card:
    first = trials[0]
    methods = {part.method: benchmark.methods[part.method] for part in first.parts}
    origins = (
        f"{name}, {'built in' if each.builtin else 'a plugin'}" for name, each in methods.items()
    )
    text = " ".join(each.description for each in methods.values())
    if first.is_derived:
        text = "Weights that were trained elsewhere." if first.imported else f"An ensemble. {text}"
    facts = {
        "Method": "; ".join(origins),
        "Setting": describe(first) if first in benchmark.trials else "still being searched",
    }
    if first.stage:
        strengths = sorted({trial.strength for trial in trials})
        facts["Strengths run"] = ", ".join(f"{each:g}" for each in strengths)
        facts["Stages run"] = ", ".join(dict.fromkeys(trial.stage for trial in trials))
    pictures = {}
    if preview is None or first.combined or first.imported:
        facts["Picture"] = "none is stored"
    else:
        if first.stage:
            facts["Pictured at"] = f"strength {preview.strength:.3g}"
        top = 1.25 * preview.clean.max()
        change = preview.noisy - preview.clean
        pictures = {
            "before": _pictures(preview.clean / top, ACTIVATIONS),
            "after": _pictures(preview.noisy / top, ACTIVATIONS),
            "change": _pictures(0.5 + change / top, CHANGES),
        }
    facts = {name: fact for name, fact in facts.items() if fact}
    page = link("method", name=first.label)
    return Card(first.label, page, colour_of(first.method), text, facts, pictures)


def _pictures(channels: NDArray[np.floating], colours: tuple[str, str, str]) -> list[str]:
    """A PNG for each channel, whose values from 0 to 1 run through `colours`."""
    addresses = []
    for channel in channels:
        grey = Image.fromarray((255 * channel.clip(0, 1)).astype(np.uint8))
        png = io.BytesIO()
        ImageOps.colorize(grey, colours[0], colours[2], colours[1]).save(png, "PNG")
        addresses.append(f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}")
    return addresses
