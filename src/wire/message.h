// SPDX-License-Identifier: MIT
// What tasks, node brokers and the root broker say to each other. A frame is a u32 body size, a u8 type and
// the body, in the fields of codec.h. Any change here makes a new version; only WIRE_HELLO's first two
// fields and WIRE_FAIL never change, so that two versions can always name each other.
#ifndef DWM_WIRE_MESSAGE_H
#define DWM_WIRE_MESSAGE_H

#include <stddef.h>
#include <string.h>

#include "common/listen.h"

#define WIRE_MAGIC 0x44574d42u // "DWMB"
#define WIRE_VERSION 2u
#define WIRE_ALL_NODES 0xffffffffu

// In a task's environment: the name of its node broker's abstract socket, which starts as below.
#define WIRE_BROKER_ENV "DWM_BROKER"
#define WIRE_BROKER_PREFIX "dwm-%u." // the job's id
// From srun to slurmstepd, whose plugin removes it. Only names that start with SLURM_ survive --export=NONE.
#define WIRE_ROOT_PORT_ENV "SLURM_DWM_ROOT_PORT"
// Set by the plugin for the tasks of a heterogeneous step, which gets no brokers from it.
#define WIRE_HETEROGENEOUS_ENV "SLURM_DWM_HETEROGENEOUS"
// Set for a batch script that has inherited SLURM_STEP_ID from the task that submitted it.
#define WIRE_STALE_STEP_ENV "DWM_STALE_STEP"
// NAME=VALUE entries, with spaces between, that sdwm run has set for one command and not for jobs that it
// submits.
#define WIRE_COMMAND_ONLY_ENV "DWM_COMMAND_ONLY"
#define WIRE_COMMAND_ONLY_BYTES 512
// Names an open stream by its device and inode.
#define WIRE_STREAM_FORMAT "%ju:%ju"
// Step ids from here up are those of batch, extern and interactive steps.
#define WIRE_FIRST_SPECIAL_STEP 0xfffffff0u

enum {
    WIRE_HEADER_BYTES = 5,
    WIRE_DATA_BYTES = 1 << 20,          // the most user data in one frame
    WIRE_BODY_BYTES = 18 << 20,         // the largest values, and the rest of their message
    WIRE_PACKET_BYTES = (64 << 10) - 8, // of a broadcast; with its offset, one read takes it
    WIRE_MAX_PEERS = 24,
    WIRE_TEXT_BYTES = 512, // names, endpoints and reasons
    WIRE_SECRET_BYTES = 32,
    WIRE_STREAM_COUNT = 2, // standard output, and standard error
};

// A broker is started with these two descriptors. It ends when its lifeline does. With the argument
// secret=1, the lifeline's first message is the secret that stands in for munge.
enum {
    WIRE_LISTENER_FD = 3,
    WIRE_LIFELINE_FD = 4, // on a node it also carries the rank of each task that exits, as a native u32
};

// A "work" is a loop or a pool. "Values" are those of its reductions, and a "list" is one of wire/slot.h.
typedef enum {
    // Any link.
    WIRE_HELLO = 1, // u32 magic, u32 version; then a nonce between brokers, or a task's u32 local id and rank
    WIRE_FAIL,      // u8 whether the root has told the user, string reason
    WIRE_PROOF,     // string munge credential, or keyed hash in hex

    // The tree of brokers. A node calls the root, is given a parent, and attaches there. A ticket names one
    // such place; a count is of the messages received so far.
    WIRE_TREE,   // root to caller: u32 width, double tick_s, u8 whether to relay even in a small step
    WIRE_JOIN,   // u32 node id, u8 again, u8 stays with the root, string endpoint for children or "", string
                 // its switches; string name, u32 tasks, u32 first rank, double speed, load, usable, u32 CPUs
    WIRE_PARENT, // the answer: u32 ticket, string the parent's endpoint, or "" for this link
    WIRE_ATTACH, // up: u32 node id, u32 ticket, u64 count, u8 whether the node is shared
    WIRE_RESUME, // down: u32 node id, u32 ticket, u8 whether the stream goes on here; if not, call again
    WIRE_DETACH, // up, from its parent: u32 node id, u32 ticket, string why
    WIRE_UP,     // u32 node id, u64 number, then a message as u8 type and body
    WIRE_DOWN,   // u32 node id or WIRE_ALL_NODES, then a message as u8 type and body
    WIRE_ACK,    // up or down: u32 node id, u64 count
    WIRE_PING,   // to a parent or child
    WIRE_PONG,

    // Node to root. From here on, what passes between them is inside WIRE_UP or WIRE_DOWN.
    WIRE_OPEN,    // a task has called dwm_init: string the node's endpoint
    WIRE_TROUBLE, // string why no program can now finish; harmless unless one is open, or opens later. Also
                  // from a task, which then ends
    WIRE_LOST,    // a task died: u32 rank, local id, u8 whether it had made its first puts, u64 lo, hi of its
                  // items
    WIRE_RETIRE,  // no task is left here, and all that they had is passed on: u64 lists sent, received
    WIRE_BYE,

    // Collective calls: task to node to root, and back once all have entered.
    WIRE_ENTER,   // a wire_call_t
    WIRE_RELEASE, // u32 marks, u32 leader; after INIT, u32 first rank of each lower peer if PMIx is to be
                  // used; after END, double bound and the values

    // Wire-up of the peers: the nodes whose ids differ in one bit.
    WIRE_WELCOME,  // node to task: u32 ranks, string the node's endpoint
    WIRE_ENDPOINT, // u8 which lower peer, string its endpoint: from the first task or the root. To the root:
                   // asks
    WIRE_MESH,     // root to node: link up with your peers. Node to root: done
    WIRE_MEET,     // to a lower peer: u32 node id
    WIRE_FAR,      // root to node: u32, a bit for each peer that is farther than the nearest

    // Broadcasts. The source is a task, or a dispatcher through the root. An epoch names one schedule.
    WIRE_CAST,     // dispatcher to root: u64 size. Root to all: that, and u8 whether nodes will be called
    WIRE_ROUTE,    // root to node: u32 epoch, u8 wire_feed_t, u64 offset, u32 children, string the parent's
                   // endpoint or "" for the root
    WIRE_FEED,     // child to parent, first: u32 epoch
    WIRE_PULL,     // towards the source: u64 offset, u32 size. It replaces an earlier one
    WIRE_DATA,     // u64 offset, a packet. A taker ignores what it has, and what leaves a gap
    WIRE_HAVE,     // node to root: u64 bytes
    WIRE_BROKEN,   // node to root: u32 epoch in which it has no link to its parent
    WIRE_CAST_END, // root to all, and on to the source
    WIRE_GAUGE, // root to node: u32 round, string an endpoint or ""; back: u32 round, double bytes a second
                // from it. To that endpoint, first: asks for a flow of these, full of zeros

    // Any work.
    WIRE_RING,   // task to node: look at my slot
    WIRE_WAIT,   // task to node: u8 wire_wait_t; one WAKE answers it
    WIRE_WAKE,   // u8 whether the work is over
    WIRE_CANCEL, // node to root
    WIRE_STOP,   // root to node: the work is finished or cancelled
    WIRE_BOUND,  // any way: double, lower than before
    WIRE_RESULT, // towards rank 0, through the root: u32 rank, raw bytes
    WIRE_STAGED, // node to root: a result that counts only if the next PROGRESS does
    WIRE_TAKEN,  // rank 0's node to root: u64 bytes of results that rank 0 has taken
    WIRE_CREDIT, // root to node: u64 more bytes of results that it may send
    WIRE_TALLY,  // node to root, at the end: u64 packets, double busy_s, u8 as in WIRE_BUSY, values

    // Loops.
    WIRE_LEASE,    // root to node: u64 lo, hi, double seconds after which to hand back what is not started,
                   // double seconds until nothing is free
    WIRE_PROGRESS, // u64 leases seen, u8 asks, u8 whether a task polls, u32 idle tasks, double busy_s, u8 as
                   // in WIRE_BUSY; ranges done and ranges handed back, each as u32 count and pairs of u64; if
                   // repeatable and some are done, values

    // Pools.
    WIRE_HUNGRY,  // to a peer: u64 work number. Also from the root
    WIRE_PACKETS, // to a peer, or through the root: u64 work number, list
    WIRE_PARTING, // to peers and the root: send me no more packets
    WIRE_PARTED,  // the answer
    WIRE_STATE,   // node to root: u8 sched_state_t, u64 lists sent, received, the last probe seen
    WIRE_PROBE,   // root to node: u64 number
    WIRE_GROW,    // root to node: only producers are left, so let them put more

    // Shared nodes.
    WIRE_OWNER,  // node to root: u8 wire_owner_t
    WIRE_REST,   // root to node: u8 whether to take no packets. To a dispatcher, u32 node id comes first
    WIRE_RECALL, // root to resting node: double seconds after which a stuck packet is to be done elsewhere

    // Dispatched work. The dispatcher also sends WIRE_TAKEN, and WIRE_STOP: string the nodes that it set
    // aside, u8 whether all is done; then, from sdwm run, u8 the signal that stopped it or 0, string its
    // command line, u64 failed commands; of the longest, u64 number, double run_s, u32 node id, string its
    // text; and for each node u64 commands, double their cpu_s, run_s and sum of squared run_s, double
    // busy_s, and the strips of its busy and its wasted time. It gets WIRE_FAIL, WIRE_BYE at the program's
    // end, and WIRE_LOST: u32 node id, u32 local id or UINT32_MAX for all. First of all it gets a WIRE_HELLO
    // of two fields, and ends if the version is not its own.
    WIRE_DISPATCHER, // rank 0 to node to root: u8 whether it is beside the root, string its abstract socket.
                     // The node adds the names of the two streams that Slurm gave its first task, as strings
    WIRE_ROSTER, // root to dispatcher: u32 nodes; for each, string name, u32 tasks, double usable, u32 CPUs;
                 // then double the step's age, and double the silence after which a node is lost, in seconds
    WIRE_MAIL,   // either way: u32 node id, u32 local id, raw bytes. An id is left out past its broker, and a
                 // task gets the bytes as a WIRE_RESULT
    WIRE_TUNNEL, // between root and rank 0's node: u8 type and body of a message to or from the dispatcher

    // Timelines, from node to root.
    WIRE_BUSY,  // u8 the share of its tasks' time, of 255, in which they had work since it last told that
    WIRE_WASTE, // double seconds that a task has just spent on a packet that will not count

    // The root writes a dispatcher's output in srun's place, since srun tells nobody if a write fails.
    WIRE_STREAMS, // root to dispatcher: two strings, the names of the streams that it stands in for, or ""
    WIRE_PRINT,   // dispatcher to root, one at a time: u8 which stream, raw bytes. Back: u32 errno, or 0
} wire_type_t;

// Where a node gets a broadcast from.
typedef enum {
    WIRE_FED_BY_TREE, // as all do until a WIRE_ROUTE says otherwise
    WIRE_FED_BY_PARENT,
    WIRE_FED_BY_TASK,
} wire_feed_t;

typedef enum {
    WIRE_WAIT_FOR_PACKET,
    WIRE_WAIT_FOR_ROOM,
    WIRE_WAIT_FOR_REPORT, // of all that the task has committed
    WIRE_WAIT_AFTER_DROP, // for a packet, having dropped one that was revoked
    WIRE_WAIT_FOR_END,    // having dropped one that would have cancelled the work
} wire_wait_t;

typedef enum {
    WIRE_WIREUP_NONE, // there is nothing to exchange
    WIRE_WIREUP_PMIX,
    WIRE_WIREUP_ROOT,
} wire_wireup_t;

#endif
