from pathlib import Path

import numpy as np
import pytest

from dashboard.library import Library
from noisebench.noise import find_method, preview
from noisebench.noise.method import Method
from noisebench.results.aggregate import read_benchmark
from noisebench.results.previews import PREVIEWS_FILE, read_previews
from tests.dashboard.driving import blocks_of
from tests.synthetic import Entry, build_results, make_benchmark

PLUGIN = """
from noisebench import Noise, register

@register("mine")
class Mine(Noise):
    def perturb(self, features):
        return {}
"""


def stored_for(expression):
    Path("plugins").mkdir(exist_ok=True)
    Path("plugins/mine.py").write_text(PLUGIN.format(expression))
    (method := find_method("mine")).snapshot(Path("sources"))
    benchmark = make_benchmark([Entry("mine", source=method.source)])
    preview.update_previews(benchmark, Path("benchmark"), Path("sources"))
    return list(read_previews(Path("benchmark")).values())


@pytest.mark.parametrize("method", Method.built_in(), ids=lambda method: method.name)
def test_every_built_in_method_can_be_seen(method):
    _, clean, noisy = preview.draw_preview(method, {})
    change = np.linalg.norm(noisy - clean) / np.linalg.norm(clean)
    assert change == 0 if method.name in ("none", "sam") else change > 0.2


def test_a_preview_follows_the_plugin_and_a_broken_one_has_none():
    [(strength, clean, noisy)] = stored_for("features * (1 + self.strength)")
    assert strength == pytest.approx(0.3)  # the first step whose square passes 0.08
    np.testing.assert_allclose(noisy, 1.3 * clean, rtol=1e-6)
    assert stored_for("1 / 0") == []
    assert stored_for("features / 0") == []


def test_a_method_that_is_still_being_searched_has_a_picture_and_no_setting():
    sources = {name: find_method(name).source for name in ("none", "gch")}
    entries = [Entry(name, source=source) for name, source in sources.items()]
    benchmark = build_results(Path("results"), entries[:1], search=entries, images=20)
    preview.update_previews(benchmark, Path("results/benchmarks/demo"), Path("sources"))
    *_, [_, card] = blocks_of("methods", Library([Path("results")]))
    assert card.pictures and card.facts["Setting"] == "still being searched"


def test_a_run_stores_previews_and_a_second_start_draws_none(tiny_results, monkeypatch):
    folder = tiny_results / "benchmarks/tiny"
    assert {each.method for each in read_previews(folder)} == {"none", "gch", "linear_transform"}
    copy = Path(PREVIEWS_FILE)
    copy.write_bytes((folder / PREVIEWS_FILE).read_bytes())
    written, draws = copy.stat().st_mtime_ns, []
    monkeypatch.setattr(preview, "load_method", lambda *given: draws.append(given))
    preview.update_previews(read_benchmark(folder), Path(), Path())
    assert (draws, copy.stat().st_mtime_ns) == ([], written)
