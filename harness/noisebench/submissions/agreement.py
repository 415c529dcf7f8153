"""Whether a retrained trial's metrics agree with those that a submission claims."""

import math

import numpy as np
import pandas as pd

from noisebench.results.aggregate import ROW_KEY, setting_id
from noisebench.results.naming import name_trial
from noisebench.results.setups import ran_on_cpu
from noisebench.submissions.findings import Findings
from noisebench.suite.benchmark import Trial

COMPARED = ("top1", "nll")
# Standard deviations of the difference between two runs that share no random numbers.
LEEWAY = 3 * math.sqrt(2)


def compare(
    trial: Trial,
    claimed: pd.DataFrame,
    found: pd.DataFrame,
    ranked: str,
    rounding: float,
    findings: Findings,
) -> str:
    """Return the verdict in words. `rounding` is the relative precision of the claimed NLL."""
    seeds = claimed[(claimed["setting"] == setting_id(trial))]
    if trial.target:
        seeds = seeds[(seeds["source"] == trial.source) & (seeds["target"] == trial.target)]
    own = seeds[seeds["seed"] == trial.seed]
    was, now = own["status"].iloc[0], found["status"].iloc[0]
    if "ok" not in (was, now) and now != "pending":
        return f"{now} here too."
    if was != now:
        here = "gives metrics" if was != "ok" else f"{now}: {found['cause'].iloc[0]}"
        findings.fault("retraining", f"{name_trial(trial)} is claimed as {was}, and here {here}.")
        return "differs."
    if own["batch_dependent"].iloc[0] != found["batch_dependent"].iloc[0]:
        findings.fault("retraining", f"{name_trial(trial)}: the audit comes out otherwise here.")

    lost = [
        set(rows.query("status != 'ok'")[list(ROW_KEY[1:5])].itertuples(index=False))
        for rows in (own, found)
    ]
    if lost[0] != lost[1]:
        findings.fault("retraining", f"{name_trial(trial)}: other conditions fail here.")
        return "differs."
    by_seed, after = _means(seeds, ranked), _means(found, ranked)
    parts, is_identical = [], True
    for where, metrics in after.items():
        for metric in COMPARED:
            ours, theirs = metrics[metric].iloc[0], by_seed[where][metric][trial.seed]
            # A few seeds can agree by chance, so the spread is at least that of sampling images.
            of_image = math.sqrt(ours * (1 - ours)) if metric == "top1" else ours
            sampling = of_image / math.sqrt(metrics["n"].iloc[0])
            allowed = LEEWAY * np.fmax(by_seed[where][metric].std(), sampling)
            precision = 0 if metric == "top1" else rounding
            is_identical &= math.isclose(ours, theirs, rel_tol=precision, abs_tol=1e-9)
            words = f"{where} {metric} {ours:.4f} against {theirs:.4f} claimed"
            parts += [f"{words} (chance explains {allowed:.4f})"] if where == "test" else []
            if abs(ours - theirs) > allowed:
                findings.fault(
                    "retraining", f"{name_trial(trial)}: {words}; chance explains {allowed:.4f}."
                )
    if is_identical:
        return f"identical (test top1 {after['test']['top1'].iloc[0]:.4f})."
    setup = found["provenance"].iloc[0]
    alike = own["provenance"].eq(setup).any() and ran_on_cpu(setup)
    suspicion = " The same kind of CPU and torch should have given the same." if alike else ""
    return f"{'; '.join(parts)}.{suspicion}"


def _means(rows: pd.DataFrame, ranked: str) -> dict[str, pd.DataFrame]:
    """For each clean set, and for the corruptions together, a row a seed."""
    is_ranked = (rows["checkpoint"] == ranked) & (rows["batching"] == "alone")
    rows = rows[is_ranked & rows["top1"].notna()]
    sets = rows.groupby(rows["split"].where(rows["origin"] == "clean", "corrupted"))
    return {str(name): each.groupby("seed")[[*COMPARED, "n"]].mean() for name, each in sets}
