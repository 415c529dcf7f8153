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
    if trial.target:
        claimed = claimed[(claimed["source"] == trial.source) & (claimed["target"] == trial.target)]
    setting = setting_id(trial)
    own = claimed[(claimed["setting"] == setting) & (claimed["seed"] == trial.seed)]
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
    before, after = _means(claimed, ranked), _means(found, ranked)
    parts, is_identical = [], True
    for where, metrics in after.items():
        for metric in COMPARED:
            claims = before[where][metric]
            ours, theirs = metrics[metric].iloc[0], claims[setting, trial.seed]
            # A few seeds can agree by chance, so the spread is at least that of sampling images.
            of_image = math.sqrt(ours * (1 - ours)) if metric == "top1" else ours
            sampling = of_image / math.sqrt(metrics["n"].iloc[0])
            allowed = LEEWAY * np.fmax(spread_of_others(claims, setting, trial.seed), sampling)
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


def spread_of_others(claims: pd.Series, setting: str, seed: int) -> float:
    """Return the setting's deviation over seeds, or the median setting's if that is larger.

    The claim under test is left out, since a wild one would widen its own leeway.
    """
    spreads = claims.drop((setting, seed)).groupby("setting").std().dropna()
    return float(np.fmax(spreads.get(setting, np.nan), spreads.median()))


def _means(rows: pd.DataFrame, ranked: str) -> dict[str, pd.DataFrame]:
    """For each clean set, and for the corruptions together, a row a setting and seed."""
    is_ranked = (rows["checkpoint"] == ranked) & (rows["batching"] == "alone")
    rows = rows[is_ranked & rows["top1"].notna()]
    sets = rows.groupby(rows["split"].where(rows["origin"] == "clean", "corrupted"))
    return {
        str(name): each.groupby(["setting", "seed"])[[*COMPARED, "n"]].mean() for name, each in sets
    }
