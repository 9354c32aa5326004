#!/usr/bin/env bash
# Runs a command beside a one-node SLURM cluster. Call it through `unshare`, with new mount,
# network and process namespaces: the cluster then has only loopback, and ends with the command.
set -euo pipefail

ip link set lo up
ip address add 127.0.0.2/8 dev lo  # name look-up wants an address other than 127.0.0.1

state=/run/cluster
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /etc/slurm  # the Snakemake plugin drops SLURM_CONF
mkdir -m 755 $state $state/controller $state/node

mungekey --create --keyfile $state/munge.key
munged --force --key-file $state/munge.key --socket $state/munge.socket \
    --pid-file $state/munge.pid --log-file $state/munge.log --seed-file $state/munge.seed

cat >/etc/slurm/slurm.conf <<CONFIG
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$state/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldLogFile=$state/controller.log
SlurmdLogFile=$state/node.log
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=localhost Default=YES State=UP
CONFIG

slurmctld
slurmd -N localhost
for _ in $(seq 100); do
    if [ "$(sinfo --noheader --format %t 2>/dev/null)" = idle ]; then
        "$@"
        exit
    fi
    sleep 0.2
done
cat $state/*.log >&2
exit 1
