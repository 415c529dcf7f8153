# These print to the screen, since a download or a first preparation can take hours. Another try
# would not fix a mistake in the suite. `fetch` and `prepare` are jobs only where data must be
# downloaded, or prepared on a cluster's node.


rule fetch:
    localrule: True  # compute nodes often have no network
    input:
        invocation.request_file,
    output:
        touch(f"{invocation.folder}/fetched"),
    log:
        invocation.error_file,
    retries: 0
    params:
        step=invocation.step,
    shell:
        "{params.step} fetch"


rule prepare:
    input:
        rules.fetch.output,
    output:
        touch(f"{invocation.folder}/prepared"),
    log:
        invocation.error_file,
    threads: PREPARE_THREADS
    resources:
        mem_mb=16_000,
        runtime=240,
    retries: 0
    params:
        step=invocation.step,
    shell:
        "{params.step} prepare {threads}"


# It must follow every job of the last round, yet one that failed must not hold it back. So it has
# the lowest priority and asks for all turns, of which each running job has one.
checkpoint resolve:
    localrule: True
    input:
        invocation.before_round,
    output:
        f"{invocation.folder}/round-{{round,[1-9][0-9]*}}.json",
    log:
        f"{invocation.folder}/logs/resolve/{{round}}.log",
    resources:
        turns=ALL_TURNS,
    retries: 0
    params:
        step=invocation.step,
    shell:
        "{params.step} resolve"
