"""snakemake --cores all [--use-singularity] [--config suite=NAME_OR_FILE]

corrupt, train -> evaluate -> aggregate. The suite is resolved into runs as the DAG is built, and
again by the checkpoint `resolve` while results decide what to run next. docs/running.md has the
settings.
"""

import sys

sys.path.insert(0, str(workflow.basedir))

from workflow.resources import ALL_TURNS, PREPARE_THREADS, JobResources
from workflow.support import Invocation

invocation = Invocation(config, workflow)
results, resources_of = invocation.results, JobResources(invocation)


container: invocation.container


include: "workflow/rules/inputs.smk"
include: "workflow/rules/runs.smk"


rule all:
    default_target: True
    localrule: True
    input:
        invocation.stores,


rule aggregate:
    localrule: True
    input:
        lambda wildcards: invocation.last_plan(wildcards, checkpoints.resolve),
        invocation.inputs,
    output:
        update(report(f"{results}/benchmarks/{{benchmark}}/metrics.arrow", category="Benchmarks")),
    log:
        f"{invocation.folder}/logs/aggregate/{{benchmark}}.log",
    retries: 0
    params:
        step=invocation.step,
    shell:
        "{params.step} aggregate {wildcards.benchmark:q}"


onstart:
    invocation.begin()


onsuccess:
    invocation.end(succeeded=True)


onerror:
    invocation.end(succeeded=False)
