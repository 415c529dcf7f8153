"""Snakemake's own flags: those that the plan must know of, and those that cannot work here."""

import os
from pathlib import Path
from typing import Any

from snakemake.settings.types import RerunTrigger

from .screen import fail

NO_RATE_LIMIT = 1_000_000  # jobs a second, as the profiles say it
RULES_OF_RUNS = {"corrupt", "train", "evaluate"}


def refuse_impossible(workflow: Any) -> None:
    dag, execution = workflow.dag_settings, workflow.execution_settings
    ids_decide = "the ids of runs decide what is finished"
    if set(dag.rerun_triggers) not in (set(RerunTrigger.all()), {RerunTrigger.MTIME}):
        fail(f"--rerun-triggers cannot be used: {ids_decide}. Use --forcerun to repeat work.")
    if "corrupt" in dag.forcerun:
        fail(
            "--forcerun corrupt cannot be used: other workflows may be reading the cache. Use "
            "`noisebench clean --cache`, and then --forcerun evaluate."
        )
    if execution is None:  # a graph, a summary or a report
        return
    if workflow.touch:
        fail(f"--touch cannot be used: {ids_decide}, and timestamps play no part.")
    if execution.no_hooks:
        fail("--no-hooks cannot be used: the hooks report the runs that failed.")
    if workflow.remote_execution_settings.immediate_submit:
        fail("--immediate-submit cannot be used: results decide which jobs come next.")
    last = "`resolve` must be the last job of its round"
    if workflow.scheduling_settings.subsample:
        fail(f"--scheduler-subsample cannot be used: {last}.")
    for target in workflow.scheduling_settings.prioritytargets:
        if target in ("all", "aggregate", "resolve") or target.endswith(".arrow"):
            fail(f"--prioritize {target} cannot be used: {last}. Make it the target instead.")


def protect_results(workflow: Any) -> None:
    """Leave Snakemake no reason of its own to repeat or delete a result, whatever the profile."""
    workflow.dag_settings.rerun_triggers = {RerunTrigger.MTIME}
    # A record is written whole or not at all.
    workflow.dag.ignore_incomplete = True
    if workflow.execution_settings:
        workflow.execution_settings.keep_incomplete = True


def lift_nominal_rate_limit(workflow: Any) -> None:
    """Under any limit, each job leaves a timer that reschedules all others every second."""
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and limit.max_jobs / limit.timespan >= NO_RATE_LIMIT:
        workflow.scheduling_settings.max_jobs_per_timespan = None


class Flags:
    """What the command line asks for. Files are named from the results folder."""

    def __init__(self, workflow: Any, results: Path) -> None:
        dag = workflow.dag_settings

        def named(items: Any) -> set[str]:
            return {i if workflow.is_rule(i) else os.path.relpath(i, results) for i in items}

        targets, until = named(dag.targets), named(dag.until)
        self.until = until
        self.forced = named(dag.forcerun) | (targets if dag.forcetargets else set())
        if dag.forceall:
            self.forced |= {"train", "evaluate", "aggregate"}
        stores = {target for target in targets if target.startswith("benchmarks/")}
        self.benchmarks = [Path(store).parent.name for store in stores if stores == targets]
        # Then nothing ends in a leaderboard, and Snakemake's own account is shown.
        self.is_partial = bool(
            until or dag.omit_from or dag.allowed_rules or dag.batch or targets - stores - {"all"}
        )
        limits = until | named(dag.omit_from)
        files = (limits | targets | self.forced) - {rule.name for rule in workflow.rules}
        # Snakemake drops whatever a checkpoint would only later show these to depend on.
        self.names_runs = bool(limits & RULES_OF_RUNS or files - stores)
        self.names_data = bool((limits | targets | self.forced) & {"fetch", "prepare"})
