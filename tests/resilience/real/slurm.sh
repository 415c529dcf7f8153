#!/usr/bin/env bash
# Runs a small suite on a one-node Slurm, cancels its job midway, pre-empts the next, and compares
# the results with an undisturbed local run's. The node lists a GPU that does not work. Arguments go
# to Snakemake.
source "$(dirname "$0")/common.sh"

if [ -z "${IN_OWN_NAMESPACES:-}" ]; then
    step "Slurm and its Snakemake plugin"
    need_packages slurmctld slurmd slurm-client munge iproute2
    "$venv/bin/python" -c "import snakemake_executor_plugin_slurm" 2>/dev/null ||
        "$venv/bin/pip" install -q snakemake-executor-plugin-slurm
    # A network with loopback alone, and an /etc/slurm that no other process sees: jobs lose
    # SLURM_CONF, so the settings must lie where Slurm looks by default.
    IN_OWN_NAMESPACES=1 exec unshare --net --mount "$here/slurm.sh" "$@"
fi

ip link set lo up
ip address add 127.0.0.2/8 dev lo  # or getaddrinfo takes the machine to have no IPv4
state=$scratch/slurm
fresh_folder "$state"
mkdir -p "$state"/{etc,state,spool,work} /etc/slurm
mount --bind "$state/etc" /etc/slurm
node=$(hostname -s)
cat >/etc/slurm/slurm.conf <<SETTINGS
ClusterName=noisebench
SlurmctldHost=$node(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/state
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
ReturnToService=2
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
GresTypes=gpu
NodeName=$node NodeAddr=127.0.0.1 CPUs=8 RealMemory=32000 Gres=gpu:1
PartitionName=all Nodes=$node Default=YES State=UP PriorityTier=1
PartitionName=urgent Nodes=$node State=UP PriorityTier=2
SETTINGS
echo "Name=gpu File=/dev/null" >/etc/slurm/gres.conf

started=()
clear_up() {
    timeout 10 scancel --me 2>/dev/null || true
    kill "${started[@]}" 2>/dev/null || true
    wait
}
trap clear_up EXIT

mungekey --create --keyfile "$state/munge.key"
munged --foreground --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munge.pid" --seed-file "$state/munge.seed" 2>"$state/munge.log" &
started+=($!)
await 30 test -S "$state/munge.socket"
for daemon in slurmctld slurmd; do
    $daemon -D >"$state/$daemon.log" 2>&1 &
    started+=($!)
done
is_idle() { sinfo --noheader --format=%T | grep -qx idle; }
await 60 is_idle

cd "$state/work"
cp "$here/small.yaml" .
printf 'extends: small\nrecipe: {epochs: 30}\nmethods: [none]\nseeds: [0, 1]\n' >longer.yaml
# Without an accounting daemon, only squeue knows of the jobs.
options=(--slurm-status-command squeue --slurm-init-seconds-before-status-checks 2
    --seconds-between-status-checks 2 --slurm-no-account "$@")
on_slurm() { timeout -k 30 1200 "$venv/bin/noisebench" "$@"; }
jobs_of() { squeue --noheader --states="$1" --format='%i %k' | awk "/$2/ {print \$1}"; }
resumptions() { cat cluster/logs/train/*.log | grep -c "resuming at step"; }

step "On Slurm, with one job cancelled and one pre-empted"
on_slurm run longer --profile slurm --device cpu --out cluster -- "${options[@]}" &
workflow=$!
started+=($workflow)
has_checkpoint() { compgen -G "cluster/runs/*/resume.pt"; }
await 600 has_checkpoint
scancel "$(jobs_of running small_none)"
has_resumed() { [ "$(resumptions)" -ge 1 ]; }
await 600 has_resumed
sbatch --quiet --partition=urgent --exclusive --output=/dev/null --wrap true
wait $workflow
[ -n "$(jobs_of preempted small_none)" ] || fail "no job was pre-empted"
[ "$(jobs_of all small_none | wc -l)" = 3 ] || fail "the two runs were not one job of three tries"

step "Undisturbed, on this machine"
"$venv/bin/noisebench" run longer --out local --device cpu >/dev/null
compare "$PWD/cluster" "$PWD/local"

step "On the GPU that does not work"
printf 'extends: small\nmethods: [none]\ncorruptions: {names: []}\n' >one.yaml
! on_slurm doctor one --profile slurm >said || fail "doctor passed a node without a GPU"
cat said
grep -q "^FAILED *device" said || fail "doctor did not name the device"
! on_slurm run one --profile slurm --out gpu -- "${options[@]}" 2>said || fail "a run used no GPU"
tail -n 1 said
grep -q "^error: on .*cannot compute on it" said || fail "the fault was not named"
[ "$(cat gpu/logs/train/*.log | grep -c 'started at')" = 1 ] || fail "the job was tried again"
step "Passed"
