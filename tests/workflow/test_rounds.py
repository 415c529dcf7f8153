"""Rounds, with a stand-in for `resolve` that reveals one more seed of a row at a time."""

import os
from dataclasses import replace
from pathlib import Path

from noisebench import load_results
from noisebench.locations import SHIPPED
from noisebench.pipeline.backlog import is_finished
from noisebench.pipeline.rounds import Rounds
from noisebench.results.runs import RunFolder
from tests import tiny
from tests.command import noisebench
from tests.in_process import complete, plan_in_process, run_in_process
from tests.resilience.outcomes import differences
from tests.tiny import RESULTS

SUITE = {"recipe": {"epochs": 1}, "seeds": [0, 1, 2]}
SCALE = "def perturb(self, features): return features * (1 + self.strength * torch.randn(()))"
PLAN_NEXT = Rounds.plan_next


def plan_seed_by_seed(rounds, resolved, changed):
    revealed = []
    for whole in resolved:
        waiting, known = set(), []
        for each in whole.planned:
            if each.trial.label not in waiting:
                known.append(each)
                if not is_finished(RunFolder(rounds.results, each.trial.run_id), each):
                    waiting.add(each.trial.label)
        growing = tuple(waiting) if len(known) < len(whole.planned) else ()
        benchmark = whole.benchmark.model_copy(update={"growing": growing})
        revealed.append(replace(whole, planned=known, benchmark=benchmark))
    return PLAN_NEXT(rounds, revealed, changed)


def test_rounds_end_as_one_round_does_and_keep_a_plugin_as_it_was(monkeypatch):
    tiny.write_plugin("scale", SCALE)
    run_in_process(tiny.write_suite(**SUITE, methods=["scale"]), Path("at_once"))
    monkeypatch.setattr(Rounds, "plan_next", plan_seed_by_seed)
    first = plan_in_process("tiny", RESULTS)
    assert len(first.plan.due("train")) == 2
    tiny.write_plugin("scale", SCALE.replace("1 +", "1 -"))
    Path("tiny.yaml").unlink()
    assert complete(first).plan.round == 2
    assert differences(Path("at_once"), RESULTS) == []


def test_one_command_runs_every_round_past_runs_that_fail_or_crash(tmp_path, monkeypatch):
    faults = {"raises": "raise KeyError('my slip')", "crashes": "import os; os.abort()"}
    tiny.write_faulty_plugins(**faults)
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text(
        f"""import sys
if "serve" in sys.orig_argv:
    sys.path.append({str(SHIPPED)!r})
    from {__name__} import Rounds, plan_seed_by_seed
    Rounds.plan_next = plan_seed_by_seed
"""
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    suite = tiny.write_suite(**SUITE, methods=list(faults))
    result = noisebench("run", suite, "--device", "cpu", "--", "--retries", 1)

    assert result.returncode == 2, result.stderr
    statuses = load_results(RESULTS).groupby(["method", "seed"]).status.first()
    assert list(statuses["none"]) == ["ok"] * 3
    assert list(statuses["raises"]) == ["failed"] * 3
    assert list(statuses["crashes"]) == ["pending"] * 3
    assert "SIGABRT" in result.stderr
    logs = [log.read_text() for log in RESULTS.glob("logs/train/*.log")]
    tries = sorted((log.split(":")[0], log.count("started at")) for log in logs)
    assert tries == [
        ("crashes (0.1, late), seed 0", 2),
        *((f"none, seed {seed}", 1) for seed in range(3)),
        *((f"raises (0.1, late), seed {seed}", 1) for seed in range(3)),
    ]
