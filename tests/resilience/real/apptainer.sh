#!/usr/bin/env bash
# Runs a small suite in the Apptainer image, from a fresh clone on a host without torch, and
# compares its results with those made outside the image.
source "$(dirname "$0")/common.sh"

step "Apptainer, a base image, and a host that has only Snakemake"
need_apptainer
need_base
lend_pip_settings
host=$scratch/host
if [ ! -x "$host/bin/snakemake" ]; then
    "$venv/bin/python" -m venv "$host"
    "$host/bin/pip" install -q --constraint "$checkout/containers/requirements.txt" snakemake
fi
export NOISEBENCH_BASE_IMAGE=$base
export NOISEBENCH_BUILD_OPTIONS="${pip_mounts[*]/#/--bind } --mksquashfs-args '-noI -noD -noF -noX'"

# Not under /tmp or /var/tmp, which Apptainer binds by itself.
away=$(mktemp -d /srv/noisebench-XXXXXX)
trap 'rm -rf "$away"' EXIT
copy_checkout "$away/clone"
mkdir -p "$scratch/cache" "$away/my suites" "$away/manifests" "$away/disk"
ln -s "$scratch/cache" "$away/cache"
export NOISEBENCH_CACHE=$away/cache

# The suite, its manifest and the data each lie outside the clone, the data behind a link.
embedded=$checkout/data_manifests/embedded
cp "$embedded/fashion_mnist_small.yaml" "$away/manifests/"
cp -r "$embedded/fashion_mnist_small" "$away/disk/"
ln -s "$away/disk/fashion_mnist_small" "$away/manifests/"
cp "$here/small.yaml" "$away/my suites/"
suite="$away/my suites/outside.yaml"
cat >"$suite" <<YAML
extends: small
dataset: ../manifests/fashion_mnist_small.yaml
methods: [none, speckle]
YAML

cd "$away/clone"
inside() { "$host/bin/snakemake" --cores all --use-singularity --config "suite=$suite" "$@"; }
outside() { "$venv/bin/snakemake" --cores all --config "suite=$suite" "$@"; }

step "In the image"
inside "out=$away/inside" device=cpu
[ "$(grep -l '"noisebench-[0-9a-f]*\.sif"' "$away"/inside/runs/*/run.json | wc -l)" = 2 ] ||
    fail "the runs' provenance does not name the image"

step "Outside it"
outside "out=$away/outside" device=cpu >/dev/null
compare "$away/inside" "$away/outside"

step "With the image switched on for those results, and a plugin that crashes its job"
cat >plugins/crash.py <<'PYTHON'
import os
import sys

from noisebench import Noise, register


@register("crash")
class Crash(Noise):
    """Ends a training job as the out-of-memory killer would."""

    def perturb(self, features):
        if "train" in sys.argv:
            os._exit(137)
        return features * (1 + self.strength * features.sin())
PYTHON
! inside "out=$away/outside" device=cpu methods=crash --retries 0 >"$away/said" 2>&1 ||
    fail "a crashed job went unnoticed"
tail -n 3 "$away/said"
grep -q "^1 to train, 0 only to evaluate, 2 finished" "$away/said" || fail "finished runs were redone"
grep -q "crash (.*unfinished" "$away/said" || fail "no aggregation followed the failed job"
step "Passed"
