# The outputs are the records that say what is finished. `update` keeps Snakemake from deleting
# one. Where a record exists and its work must go on, as for a further test set, `folder` is not
# `runs`, and the output is a copy of the record.
#
# Snakemake deletes a log before each try, so the declared one is a link to the lasting one.


wildcard_constraints:
    folder=r"runs|\.workflow/[0-9a-f]+/round-[0-9]+",
    run="[0-9a-f]+",
    name="[0-9a-f]+",


rule corrupt:
    output:
        f"{invocation.folder}/corrupted/{{name}}.json",
    log:
        f"{invocation.folder}/logs/corrupt/{{name}}.log",
    priority: 3
    threads: 1
    resources:
        mem_mb=8_000,
        runtime=120,
        gpu=resources_of.gpus,
        gpu_shares=resources_of.gpu_shares,
        turns=1,
    params:
        step=invocation.step,
        link=invocation.link_log("corrupt"),
    shell:
        "{params.link} {log:q}; {params.step} corrupt {wildcards.name} >> {log:q} 2>&1"


rule train:
    input:
        invocation.inputs,
    output:
        update(f"{results}/{{folder}}/{{run}}/run.json"),
    log:
        f"{invocation.folder}/logs/train/{{folder}}/{{run}}.log",
    priority: 1
    group:
        resources_of.group
    threads: resources_of.threads
    resources:
        mem_mb=resources_of.memory,
        runtime=resources_of.by_size(small=40, large=1440),
        gpu=resources_of.gpus,
        gpu_shares=resources_of.gpu_shares,
        nodes=1,
        group_width=resources_of.group_width,
        turns=1,
    params:
        step=invocation.step,
        link=invocation.link_log("train"),
    shell:
        "{params.link} {log:q}; {params.step} train {wildcards.run} >> {log:q} 2>&1"


rule evaluate:
    input:
        invocation.inputs,
    output:
        update(f"{results}/{{folder}}/{{run}}/evaluations/{{name}}.json"),
    log:
        f"{invocation.folder}/logs/evaluate/{{folder}}/{{run}}-{{name}}.log",
    # Ahead of further training, so that results come in steadily.
    priority: 2
    group:
        resources_of.group
    threads: resources_of.threads
    resources:
        mem_mb=resources_of.memory,
        runtime=resources_of.by_size(small=20, large=480),
        gpu=resources_of.gpus,
        gpu_shares=resources_of.gpu_shares,
        nodes=1,
        group_width=resources_of.group_width,
        turns=1,
    params:
        step=invocation.step,
        link=invocation.link_log("evaluate"),
    shell:
        "{params.link} {log:q}; {params.step} evaluate {wildcards.name} >> {log:q} 2>&1"
