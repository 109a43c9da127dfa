// SPDX-License-Identifier: GPL-2.0-or-later
#include "reasons.h"

#include <fnmatch.h>
#include <stddef.h>

// By name, since the names stay while Slurm's constants come and go. The first match counts.
static const struct {
    const char *pattern, *meaning;
} REASONS[] = {
    {"Resources", "not enough CPUs, memory or GPUs are free for it yet"},
    {"Priority", "jobs of higher priority are ahead of it in the queue"},
    {"Licenses", "not enough licenses are free for it yet"},
    {"ReqNodeNotAvail", "nodes that it needs are down, drained or reserved"},
    {"Reservation", "its reservation has not begun, or has no room for it"},
    {"ReservationDeleted", "its reservation was deleted"},
    {"ReservationInvalid", "it may not use the reservation that it names"},
    {"Constraints", "no node has the features of its --constraint at present"},
    {"BadConstraints", "no nodes match what it asks for"},
    {"PartitionDown", "its partition is down, and starts no jobs"},
    {"PartitionInactive", "its partition is inactive, and starts no jobs"},
    {"PartitionNodeLimit", "its partition does not allow, or does not have, that number of nodes"},
    {"PartitionTimeLimit", "its time limit is longer than its partition allows"},
    {"PartitionConfig", "it asks for something that its partition does not have or allow"},
    {"MaxMemPerLimit", "it asks for more memory than its partition or the cluster allows"},
    {"InvalidAccount", "its account is not valid"},
    {"InvalidQOS", "its QOS is not valid"},
    {"AccountNotAllowed", "its partition does not accept its account"},
    {"QOSNotAllowed", "its partition or account does not accept its QOS"},
    {"QOSUsageThreshold", "its fair share is under the threshold of its QOS"},
    {"QOSMin*", "it asks for less than its QOS requires"},
    {"QOS*", "starting it now would exceed a limit of its QOS"},
    {"Max*PerAccount", "starting it now would exceed a limit that its QOS sets for each account"},
    {"Max*PerUser", "starting it now would exceed a limit that its QOS sets for each user"},
    {"Assoc*", "starting it now would exceed a limit of its user or account"},
    {"AccountingPolicy", "starting it now would exceed a limit of its account or QOS"},
    {"Cleaning", "it was requeued, and Slurm is still cleaning up after its last run"},
    {"Prolog", "Slurm is running its prolog"},
    {"SchedDefer", "Slurm tries new jobs only in its next scheduling pass"},
    {"FedJobLock", "another cluster of the federation is trying to start it"},
    {"BurstBufferResources", "not enough burst buffer space is free for it yet"},
    {"BurstBufferStageIn", "its files are being copied to the burst buffer"},
    {"BurstBufferOperation", "an operation on its burst buffer failed"},
    {"MaxPoweredUpNodes", "it needs more nodes to be powered up than the cluster allows"},
    {"Power*", "not enough electrical power is available for it yet"},
    {"MpiPortsBusy", "not enough MPI ports are free for it yet"},
    {"NvidiaImexChannels", "no IMEX channel is free for it yet"},
    {"FrontEndDown", "no front end node is up"},
    {"NodeDown", "a node that it needs, or ran on, is down"},
    {"DeadLine", "it can no longer end before its --deadline"},
};

const char *reasons_explain(const char *name)
{
    for (size_t i = 0; i < sizeof REASONS / sizeof *REASONS; i++)
        if (fnmatch(REASONS[i].pattern, name, 0) == 0)
            return REASONS[i].meaning;
    return "Slurm has not started it; man squeue explains the reason";
}
