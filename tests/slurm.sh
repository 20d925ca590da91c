#!/usr/bin/env bash
# Start a single-node Slurm on loopback, run one sweep in turn, through joblib and through Slurm,
# check that the rows are the same, and stop Slurm again.
# Run it as root, with: apt-get install --no-install-recommends slurmctld slurmd slurm-client munge
set -euo pipefail
export PATH="$(cd "$(dirname "$0")/.." && pwd)/.venv/bin:$PATH"
work=$(mktemp -d)
daemons=()
stop() {
  scancel --user=root 2>/dev/null || true
  kill "${daemons[@]}" 2>/dev/null || true
  wait
  rm -rf "$work"
}
trap stop EXIT
chmod 755 "$work"
cd "$work"
mkdir state spool

export SLURM_CONF=$work/slurm.conf
host=$(hostname -s)
cat > slurm.conf <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=$host NodeAddr=127.0.0.1 CPUs=$(getconf _NPROCESSORS_ONLN) RealMemory=8000
PartitionName=all Nodes=ALL Default=YES State=UP
CONF

until_true() {
  for _ in $(seq 60); do "$@" >/dev/null 2>&1 && return; sleep 0.5; done
  tail ./*.log
  return 1
}
node_is_idle() { sinfo --noheader --format=%T | grep -qx idle; }

mungekey --create --keyfile="$work/munge.key"
munged --foreground --key-file="$work/munge.key" --socket="$work/munge.socket" \
  --pid-file="$work/munged.pid" --seed-file="$work/munged.seed" >munged.log 2>&1 &
daemons+=($!)
until_true test -S munge.socket
slurmctld -D >slurmctld.log 2>&1 &
daemons+=($!)
slurmd -D >slurmd.log 2>&1 &
daemons+=($!)
until_true node_is_idle

for launcher in basic local slurm; do
  python -m pca2vae.job -m hydra/launcher=$launcher hydra.sweep.dir=$launcher \
    data=digits data.rows=200 epochs=5 threads=1 model=pca,ae,vae 'k=[2,10]' seed=0,1 >/dev/null
  pca2vae collect $launcher | tail -n 1
done
python - <<'PYTHON'
import pandas as pd

turn, *others = (
    pd.read_csv(f"{launcher}/results.csv").drop(columns="fit_seconds")
    for launcher in ("basic", "local", "slurm")
)
for other in others:
    pd.testing.assert_frame_equal(turn, other, check_exact=True)
print(f"The same {len(turn)} rows in turn, through joblib and through Slurm.")
PYTHON
