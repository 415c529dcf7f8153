"""docs/from-idea-to-table.md, with its own files and commands, on a few images."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import yaml
from PIL import Image
from typer.testing import CliRunner

from noisebench.cli.app import app
from noisebench.locations import SHIPPED
from noisebench.suite.loading import load_suites
from tests import tiny
from tests.in_process import run_in_process

PAGE = (SHIPPED / "docs" / "from-idea-to-table.md").read_text()
EXAMPLES = SHIPPED / "docs" / "examples"
SHRUNK = {
    "dataset": "fashion_mnist_1k",
    "subset": {"per_class": {"train": 10, "validation": 5, "test": 5}},
    "model": "small_resnet",
    "recipe": {"epochs": 1, "batch_size": 25},
    "tune": {"budget": 2},
    "seeds": {"up_to": 4},
    "corruptions": {"names": "fog", "severities": 3},
    "ood_tests": ["static"],
}


def test_one_plugin_goes_through_the_whole_page():
    Path("plugins").mkdir()
    plugin = Path(shutil.copy(EXAMPLES / "style_jitter.py", "plugins"))
    assert len(plugin.read_text().splitlines()) <= 30
    (whole,) = load_suites(str(EXAMPLES / "paper.yaml"))
    assert f"at most {tiny.outlined(whole).most_trials} runs" in PAGE

    Path("static").mkdir()
    for index, pixels in enumerate(np.random.default_rng(0).integers(256, size=(20, 28, 28, 3))):
        Image.fromarray(pixels.astype(np.uint8)).save(f"static/{index}.png")
    Path("paper.yaml").write_text(yaml.safe_dump(yaml.safe_load(whole.path.read_text()) | SHRUNK))
    printed = []
    for line in re.findall(r"(?m)^noisebench ([^>\n]*)", PAGE):
        if line.startswith("run "):
            run_in_process("paper.yaml", tiny.RESULTS)
            continue
        done = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        printed.append(done.output)

    *_, against, latex = printed
    assert "than mixup" in against
    rows = {line.split(" & ")[1].split(" (")[0] for line in latex.splitlines() if " & " in line}
    assert {"Ours", "Dropout", "Mixup", "MixStyle", "Style jitter + mixup", "Ensemble"} <= rows
    for words in ("Tried", "Cost", "OOD AUROC", "corruptions", "Verdict", r"\bfseries"):
        assert words in latex
