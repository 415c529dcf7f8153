"""The last lines of a command whose runs did not all finish."""

from collections.abc import Sequence

from noisebench.results.aggregate import Problem
from noisebench.results.logs import cause_in_log
from noisebench.results.naming import name_trial

MOST_SHOWN = 20


def describe_problems(problems: Sequence[Problem]) -> str:
    distinct = list({problem.trial.eval_id: problem for problem in problems}.values())
    # Those that failed say more than those that only waited for them.
    distinct.sort(key=lambda problem: not problem.log.exists())
    lines = [f"{len(distinct)} run(s) lack some or all results."]
    if any(problem.status == "pending" for problem in distinct):
        lines[0] += " The same command goes on with the unfinished ones."
    lines += [_describe(problem) for problem in distinct[:MOST_SHOWN]]
    if len(distinct) > MOST_SHOWN:
        lines.append(f"  and {len(distinct) - MOST_SHOWN} more: see `status` in metrics.arrow.")
    return "\n".join(lines)


def _describe(problem: Problem) -> str:
    status, cause, log = str(problem.status), problem.cause, problem.log
    if status == "pending":
        status, cause = "unfinished", cause_in_log(problem.trial, log) or cause
    return f"  {name_trial(problem.trial)}: {status}: {cause}\n    log: {log}"
