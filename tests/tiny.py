"""Suites small enough to train in a fraction of a second, on the embedded real images."""

from pathlib import Path
from textwrap import dedent

import torch
import yaml
from safetensors.torch import load_file

from noisebench import load_results
from noisebench.pipeline.resolve import outline, resolve
from noisebench.pipeline.work import Request
from noisebench.results.runs import RunFolder
from noisebench.suite.loading import load_suites
from noisebench.training.devices import Devices
from noisebench.training.loop import Trainer
from noisebench.training.network import Network
from tests.in_process import run_in_process

RESULTS = Path("results")


def write_suite(name="tiny", recipe=(), **keys):
    suite = {
        "dataset": "fashion_mnist_small",
        "subset": {"per_class": {"train": 50, "test": 5}},
        "recipe": {"epochs": 2, "batch_size": 32, **dict(recipe)},
        "seeds": [0],
        "methods": ["none"],
    }
    Path(f"{name}.yaml").write_text(yaml.safe_dump(suite | keys))
    return name


def write_plugin(name, body):
    """`body` is the inside of the class."""
    lines = [
        "import torch",
        "from noisebench import Noise, register",
        f"@register({name!r})",
        "class Method(Noise):",
        *(f"    {line}" for line in dedent(body).strip().splitlines()),
    ]
    Path("plugins").mkdir(exist_ok=True)
    Path(f"plugins/{name}.py").write_text("\n".join(lines) + "\n")


def write_faulty_plugins(**faults):
    """Each runs its statement late enough to get past the checks that come before training."""
    for name, fault in faults.items():
        body = f"""
            def perturb(self, features):
                if 0.5 < self.progress < 1:
                    {fault}
                return features + self.strength * torch.randn_like(features)
            """
        write_plugin(name, body)


def run(**keys):
    """Run a tiny suite, and give its metrics."""
    name = write_suite(**keys)
    run_in_process(name, RESULTS)
    return load_results(RESULTS).query("benchmark == @name")


def resolved(**keys):
    return resolve(load_suites(write_suite(**keys))[0], Request(suite="", results=RESULTS))


def outlined(file):
    return outline(file, Request(suite="", results=RESULTS), prepares=False)


def ranked(metrics, **where):
    """The clean test row that would be ranked."""
    rows = metrics.query("split == 'test' and corruption == 'none'")
    checkpoint = "best" if "best" in set(rows.checkpoint) else "last"
    for column, value in ({"checkpoint": checkpoint, "batching": "alone"} | where).items():
        rows = rows[rows[column] == value]
    assert len(rows) == 1
    return rows.iloc[0]


def weights(run_id, checkpoint="last"):
    return load_file(RunFolder(RESULTS, run_id).weights_file(checkpoint))


def same(one, other):
    return one.keys() == other.keys() and all(torch.equal(one[key], other[key]) for key in one)


def trainer_of(need=0, **keys):
    run = resolved(**keys).planned[need].run
    return Trainer(Network(run, RESULTS / "sources"), Devices(), Path(f"{run.run_id}.pt"))
