"""Telling Snakemake's Slurm plugin of jobs that have ended for good.

It takes any state that it does not know for a running job. Among those are PREEMPTED, where the
cluster does not requeue, and sacct's `CANCELLED by UID`. It finds `sacct` and `squeue` on the PATH,
so filters of those names go in front, and the workflow tries such a job again.
"""

import os
import shlex
import shutil
from pathlib import Path

FILTER = """#!/usr/bin/env bash
set -o pipefail
{program} "$@" | while IFS= read -r row; do
    job=${{row%%|*}}
    case $row in
    *'|CANCELLED by '*) row="$job|CANCELLED" ;;
    *'|PREEMPTED')
        requeued=$({squeue} --noheader --states=PD,CF,R,S,CG --jobs="$job" 2>/dev/null)
        [ -n "$requeued" ] || row="$job|CANCELLED" ;;
    esac
    printf '%s\\n' "$row"
done
"""


def filter_job_states(folder: Path) -> None:
    """Does nothing on a cluster without Slurm."""
    if not (squeue := shutil.which("squeue")):
        return
    folder.mkdir()
    for program in filter(None, (squeue, shutil.which("sacct"))):
        script = folder / Path(program).name
        script.write_text(FILTER.format(program=shlex.quote(program), squeue=shlex.quote(squeue)))
        script.chmod(0o700)
    os.environ["PATH"] = f"{folder.absolute()}{os.pathsep}{os.environ['PATH']}"
