#!/usr/bin/env bash
# Usage, as root: cluster.sh COMMAND...
# Runs COMMAND beside a real one-node SLURM (Debian: slurmctld slurmd slurm-client munge iproute2).
# The daemons get private namespaces: they see only loopback, leave no files, and end with COMMAND.
set -euo pipefail

if [ "$$" != 1 ]; then
  exec unshare --net --mount --pid --fork --kill-child --mount-proc bash "$0" "$@"
fi

ip link set lo up
ip address add 127.0.0.2/8 dev lo # or getaddrinfo finds no IPv4 address
mkdir -p /run/munge
mount -t tmpfs -o mode=755 tmpfs /run/munge
mount -t tmpfs -o mode=755 tmpfs /etc/slurm
state=/etc/slurm
mkdir "$state/controller" "$state/node"

cat >"$state/slurm.conf" <<CONF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
AccountingStorageType=accounting_storage/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=1
JobAcctGatherParams=OverMemoryKill
MinJobAge=3600
KillWait=2
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=$(nproc --all) RealMemory=16000
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
CONF

mungekey --create --keyfile "$state/munge.key"
munged --force --key-file "$state/munge.key" --log-file "$state/munge.log" --seed-file "$state/seed"
slurmctld
slurmd
timeout 60 bash -c 'until [ "$(sinfo --noheader --format %t)" = idle ]; do sleep 1; done'
"$@"
