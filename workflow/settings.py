"""What `--config` may say."""

from difflib import get_close_matches
from typing import Any

from .screen import fail

DEFAULTS: dict[str, Any] = {
    "suite": "quick",
    "out": "results",
    "methods": [],
    "device": "auto",
    "devices": None,
    "threads": None,
    "runs_per_gpu": 4,
    "tensorboard": False,
}


def read_settings(config: dict[str, Any]) -> dict[str, Any]:
    for key in config.keys() - DEFAULTS.keys():
        nearest = get_close_matches(key, DEFAULTS, n=1, cutoff=0)[0]
        fail(f"unknown --config key '{key}'. Did you mean '{nearest}'?")
    settings = DEFAULTS | {key: value for key, value in config.items() if value is not None}
    for key in ("devices", "threads", "runs_per_gpu"):
        value = settings[key]
        if value is not None and (type(value) is not int or value < 1):
            fail(f"--config {key}={value}: give a whole number, 1 or more.")
    if settings["device"] not in ("auto", "cpu", "cuda"):
        fail(f"--config device={settings['device']}: choose auto, cpu or cuda.")
    if settings["tensorboard"] not in (True, False, "true", "false"):
        fail(f"--config tensorboard={settings['tensorboard']}: choose true or false.")
    if set("{}") & set(out := str(settings["out"])):
        fail(f"{out}: Snakemake reads braces as wildcards. Choose another results folder.")
    methods = settings["methods"]
    methods = methods if isinstance(methods, list) else str(methods).split(",")
    return settings | {"suite": str(settings["suite"]), "out": out, "methods": methods}
