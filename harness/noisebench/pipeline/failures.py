"""The last lines of a command whose runs did not all finish."""

from collections.abc import Sequence

from noisebench.results.aggregate import Problem
from noisebench.results.naming import name_trial

MOST_SHOWN = 20


def describe_problems(problems: Sequence[Problem]) -> str:
    distinct = list({problem.trial.eval_id: problem for problem in problems}.values())
    # Those that failed say more than those that only waited for them.
    distinct.sort(key=lambda problem: not problem.log.exists())
    lines = [f"{len(distinct)} run(s) have no results."]
    if any(problem.status == "pending" for problem in distinct):
        lines[0] += " The same command goes on with the unfinished ones."
    lines += [_describe(problem) for problem in distinct[:MOST_SHOWN]]
    if len(distinct) > MOST_SHOWN:
        lines.append(f"  and {len(distinct) - MOST_SHOWN} more: see `status` in metrics.arrow.")
    return "\n".join(lines)


def _describe(problem: Problem) -> str:
    status, cause, log = str(problem.status), problem.cause, problem.log
    if status == "pending":
        status = "unfinished"
        lines = log.read_text(errors="replace").strip().splitlines() if log.exists() else []
        if lines:
            names_error = "error" in lines[-1].lower()
            cause = lines[-1][:300] if names_error else "its job died. Check memory and time limits"
    return f"  {name_trial(problem.trial)}: {status}: {cause}\n    log: {log}"
