from pathlib import Path

from noisebench.pipeline.resolve import resolve
from noisebench.pipeline.work import Request
from noisebench.suite.loading import load_suites
from noisebench.training.devices import open_devices
from noisebench.training.loop import Trainer
from noisebench.training.network import Network
from tests.tiny import RESULTS, write_suite


def last_run_of(method, **keys):
    [file] = load_suites(write_suite(methods=[method], **keys))
    return resolve(file, Request(suite="", results=RESULTS, device="cuda")).planned[-1].run


def trainer_on_the_gpu(run):
    with open_devices("cuda") as devices:
        network = Network(run, RESULTS / "sources", None, devices.device)
        return Trainer(network, devices, Path("resume.pt"))
