"""`noisebench clean` and `noisebench run --debug`."""

import fcntl
import subprocess
from pathlib import Path

import pytest

from noisebench import load_results
from noisebench.cli.clean import clean
from noisebench.errors import UserError
from tests import tiny
from tests.command import NOISEBENCH
from tests.in_process import plan_in_process
from tests.tiny import RESULTS

RECIPE = {"epochs": 1}


def files():
    return {path for path in Path().rglob("[!.]*") if path.is_file()}


def test_clean_deletes_only_what_is_asked_for(capsys):
    [unused] = set(tiny.run(recipe=RECIPE, seeds=[1]).run_id)
    metrics = tiny.run(recipe=RECIPE, corruptions={"names": ["fog"], "severities": [1]})
    for folder in ("packs", "downloads/mine"):
        Path("resources", folder).mkdir(parents=True, exist_ok=True)
        Path("resources", folder, "thesis.pdf").write_text("not ours")

    def deleted_by(**options):
        before = files()
        clean(**options)
        return before - files()

    capsys.readouterr()
    assert not deleted_by()
    size = sum(path.stat().st_size for path in (RESULTS / "runs" / unused).rglob("*.*"))
    assert f"{size / 1000:.1f} kB" in capsys.readouterr().out.splitlines()[0]
    assert {path.parts[2] for path in deleted_by(runs=True)} == {unused}
    assert not (RESULTS / "runs" / unused).exists()
    assert {path.suffix for path in deleted_by(weights=True)} == {".safetensors"}
    gone = deleted_by(cache=True, downloads=True)
    assert {path.parts[1] for path in gone} == {"packs", "corrupted"}
    assert len([*Path("resources").rglob("thesis.pdf")]) == 2
    assert not plan_in_process("tiny", RESULTS).plan.due("train", "evaluate")
    assert load_results(RESULTS).equals(metrics)


def test_clean_deletes_nothing_under_a_workflow_or_beside_a_damaged_benchmark():
    tiny.run(recipe=RECIPE)
    with (RESULTS / ".workflow" / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(UserError, match="a workflow is writing"):
            clean(weights=True)
    (RESULTS / "benchmarks/tiny/benchmark.json").write_text("{")
    with pytest.raises(UserError, match=r"benchmark\.json"):
        clean(runs=True)
    assert [*RESULTS.glob("runs/*/last.safetensors")]


def test_debug_stops_at_a_breakpoint_and_stores_nothing():
    body = """
        def perturb(self, features):
            if self.progress == 0 and len(features) == 32:
                print("my own words")
                breakpoint()
            return features + self.strength * torch.randn_like(features)
        """
    tiny.write_plugin("mine", body)
    command = [*NOISEBENCH, "run", tiny.write_suite(recipe=RECIPE), "--method", "mine"]
    command += ["--device", "cpu", "--debug", "mine"]
    typed = "p tuple(features.shape)\ncontinue\n"
    result = subprocess.run(command, input=typed, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "my own words" in result.stdout
    assert "(Pdb) (32, 64, 4, 4)" in result.stdout
    assert "test, last checkpoint: Top-1 0." in result.stdout
    assert not RESULTS.exists()
