"""One run on two processes, started by torchrun and joined by gloo."""

import shutil
import signal
import socket
from pathlib import Path

import psutil
import pytest

from noisebench.pipeline import steps
from noisebench.results.runs import RunFolder
from noisebench.results.stores import read_table
from noisebench.training.devices import Devices
from tests.command import noisebench
from tests.resilience.support import planned, started, step_of, wait_until_midway, write_dawdler
from tests.tiny import RESULTS, same, weights, write_plugin, write_suite

# 450 training, 50 validation and 50 test images. Neither a step nor the test batches divide by
# two, and the validation images make one batch, which leaves a process with none.
RECIPE = {"devices": 2, "batch_size": 101}


def plan_one_run(method):
    suite = write_suite(recipe=RECIPE, methods=[method], evaluation={"batch_size": 20})
    planner = planned(suite)
    [run_id] = (job.run for job in planner.plan.due("train") if job.method != "none")
    return planner, RunFolder(RESULTS, run_id)


def job(step, planner, folder):
    return step_of(planner, step, folder.run_id)


def predictions(folder):
    return {file.name: read_table(file) for file in folder.path.glob("predictions/*/*.arrow")}


@pytest.mark.slow
@pytest.mark.ci
def test_processes_share_the_batch_draw_their_own_noise_and_score_each_image_once():
    write_plugin(
        "telltale",
        """
        def perturb(self, features):
            import os, sys
            noise = torch.randn_like(features)
            if "train" in sys.argv and self.training:
                with open(f"draws-{os.environ['RANK']}", "a") as file:
                    print(len(features), noise[0, 0, 0, 0].item(), file=file)
            return features + self.strength * noise
        def training_loss(self, model, images, labels, criterion):
            noisy = model(images)
            with self.off():
                return criterion(noisy, labels) + (noisy - model(images)).square().mean()
        """,
    )
    planner, folder = plan_one_run({"name": "telltale", "active": "both"})
    for step in ("train", "evaluate"):
        result = noisebench(*job(step, planner, folder))
        assert result.returncode == 0, result.stderr
    assert folder.record().provenance.processes == 2

    draws = [Path(f"draws-{rank}").read_text().splitlines() for rank in (0, 1)]
    sizes = [[line.split()[0] for line in lines] for lines in draws]
    assert sizes == [["51"] * 8, ["50"] * 8]  # two epochs of 450 // 101 steps
    assert len({line.split()[1] for lines in draws for line in lines}) == 16

    by_two = predictions(folder)
    assert {table["split"][0].as_py() for table in by_two.values()} == {"validation", "test"}
    for table in by_two.values():
        assert table["sample_id"].to_pylist() == list(range(50))
    for name in ("predictions", "evaluations"):
        shutil.rmtree(folder.path / name)
    file = planner.invocation.job_file(job("evaluate", planner, folder)[-1])
    steps.evaluate(planner.invocation, file, Devices())
    assert predictions(folder) == by_two


@pytest.mark.slow
def test_two_processes_listen_on_loopback_and_resume_to_the_same_weights():
    write_dawdler()
    planner, folder = plan_one_run("dawdler")
    train = job("train", planner, folder)
    with started(*train) as process:
        wait_until_midway(process)
        leader = psutil.Process(process.pid)
        sockets = [s for each in (leader, *leader.children(True)) for s in each.net_connections()]
        listening = [each for each in sockets if each.status == psutil.CONN_LISTEN]
        assert {(each.family, each.laddr.ip) for each in listening} == {
            (socket.AF_INET, "127.0.0.1")
        }
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
    Path("dawdle").unlink()
    assert "resuming at step" in noisebench(*train).stdout
    resumed = weights(folder.run_id)
    shutil.rmtree(folder.path)
    assert noisebench(*train).returncode == 0
    assert same(weights(folder.run_id), resumed)


@pytest.mark.slow
def test_killing_torchrun_ends_its_processes():
    write_dawdler()
    with started(*job("train", *plan_one_run("dawdler"))) as process:
        wait_until_midway(process)
        workers = psutil.Process(process.pid).children(recursive=True)
    assert len(workers) >= 2
    _, alive = psutil.wait_procs(workers, timeout=10)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)


@pytest.mark.slow
def test_a_failure_in_one_process_is_recorded():
    write_plugin(
        "lopsided",
        """
        def perturb(self, features):
            import os
            if os.environ.get("RANK") == "1":
                raise KeyError("only here")
            return features + self.strength * torch.randn_like(features)
        """,
    )
    planner, folder = plan_one_run("lopsided")
    noisebench(*job("train", planner, folder))
    assert (folder.record().status, folder.record().cause) == ("failed", "KeyError: 'only here'")


@pytest.mark.slow
def test_two_processes_train_with_gradients_at_other_weights_and_with_noisy_weights():
    planner, folder = plan_one_run({"label": "both", "combine": ["sam", "dropconnect"]})
    result = noisebench(*job("train", planner, folder))
    assert result.returncode == 0, result.stderr
    assert (folder.record().status, folder.record().provenance.processes) == ("ok", 2)
