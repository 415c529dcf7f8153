"""What each job asks of the machine or the cluster."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .support import Invocation

SMALL_MB, LARGE_MB = 4_000, 24_000
PREPARE_THREADS = 8
ALL_TURNS = 1_000_000
GROUP, RUNS_A_GROUP = "small", 8


def register_limits(workflow: Any, request: dict[str, Any]) -> None:
    workflow.register_resource("turns", ALL_TURNS)
    if request["gpus"]:
        workflow.register_resource("gpu_shares", len(request["gpus"]) * request["runs_per_gpu"])
    if request["on_cluster"]:
        # The jobs of a group run one after another, so that it asks for one core and one GPU.
        workflow.register_resource("group_width", 1)
        workflow.resource_scopes["group_width"] = "local"


class JobResources:
    def __init__(self, invocation: "Invocation") -> None:
        self.invocation, self.workflow, self.job = invocation, invocation.workflow, invocation.job

    def by_size(self, small: int, large: int) -> Callable[[Any], int]:
        return lambda wildcards: small if self.job(wildcards)["is_small"] else large

    def threads(self, wildcards: Any) -> int:
        """Never a function of how many runs are left: a CPU's sums depend on the thread count."""
        job = self.job(wildcards)
        return (self.invocation.settings["threads"] or job["threads"]) * job["devices"]

    def memory(self, wildcards: Any) -> int:
        return self.by_size(SMALL_MB, LARGE_MB)(wildcards) * self.job(wildcards)["devices"]

    def gpus(self, wildcards: Any) -> int:
        """What a cluster is asked for."""
        return self.job(wildcards)["devices"] if self.invocation.request["device"] == "cuda" else 0

    def gpu_shares(self, wildcards: Any) -> int:
        """Of this machine's GPUs, so that no more jobs start than can be given theirs."""
        request, job = self.invocation.request, self.job(wildcards)
        if not request["gpus"]:
            return 0
        return 1 if job["shares_a_gpu"] else job["devices"] * request["runs_per_gpu"]

    def group(self, wildcards: Any) -> str | None:
        """A cluster gets small runs in groups. Each has one method, since a crash ends it."""
        job = self.job(wildcards)
        if self.workflow.local_exec or not self._shares_a_process(job):
            return None
        name, sizes = f"{GROUP}_{job['method']}", self.workflow.group_settings.group_components
        self.workflow.group_settings.group_components = {
            name: sizes.get(GROUP, RUNS_A_GROUP),
            **sizes,
        }
        return name

    def group_width(self, wildcards: Any) -> int:
        return int(self._shares_a_process(self.job(wildcards)))

    @staticmethod
    def _shares_a_process(job: dict[str, Any]) -> bool:
        return job["is_small"] and job["devices"] == 1
