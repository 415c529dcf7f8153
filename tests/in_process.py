"""The workflow's steps in one process, without Snakemake."""

import uuid
from pathlib import Path

from noisebench.files import write_text
from noisebench.pipeline import steps
from noisebench.pipeline.planner import Planner
from noisebench.pipeline.work import Invocation, Request


def plan_in_process(suite: str, results: Path, **request: object) -> Planner:
    """Returns a planner that has written its first plan."""
    invocation = Invocation(results / ".workflow" / uuid.uuid4().hex[:12])
    asked = Request.model_validate({"suite": suite, "results": results, **request})
    write_text(invocation.folder / "request.json", asked.model_dump_json())
    planner = Planner(invocation)
    planner.start()
    return planner


def complete(planner: Planner) -> Planner:
    """Does every round's jobs. A failed run raises UserError."""
    while True:
        for job in planner.plan.due("corrupt", "train", "evaluate"):
            steps.do_job(planner.invocation, job.name)
        if planner.plan.is_final:
            planner.finish()
            return planner
        planner.resolve()


def run_in_process(suite: str, results: Path, **request: object) -> Planner:
    """Does what `noisebench run` does, by default on the CPU. A mistake raises UserError."""
    return complete(plan_in_process(suite, results, **request))
