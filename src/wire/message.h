// SPDX-License-Identifier: MIT
// What tasks, node brokers and the root broker say to each other. A frame is a u32 body size, a u8 type and
// the body, in the fields of codec.h. Any change here makes a new version; only WIRE_HELLO's first two
// fields and WIRE_FAIL never change, so that two versions can always name each other.
#ifndef DWM_WIRE_MESSAGE_H
#define DWM_WIRE_MESSAGE_H

#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#define WIRE_MAGIC 0x44574d42u // "DWMB"
#define WIRE_VERSION 1u

// In a task's environment: the name of its node broker's abstract socket, which starts as below.
#define WIRE_BROKER_ENV "DWM_BROKER"
#define WIRE_BROKER_PREFIX "dwm-%u." // the job's id
// Set for a batch script that has inherited SLURM_STEP_ID from the task that submitted it.
#define WIRE_STALE_STEP_ENV "DWM_STALE_STEP"
// Step ids from here up are those of batch, extern and interactive steps.
#define WIRE_FIRST_SPECIAL_STEP 0xfffffff0u

enum {
    WIRE_HEADER_BYTES = 5,
    WIRE_DATA_BYTES = 1 << 20, // the most user data in one frame
    WIRE_BODY_BYTES = WIRE_DATA_BYTES + 1024,
    WIRE_TEXT_BYTES = 512, // names, endpoints and reasons
};

// A broker is started with these two descriptors. It ends when its lifeline does.
enum {
    WIRE_LISTENER_FD = 3,
    WIRE_LIFELINE_FD = 4, // on a node it also carries the rank of each task that exits, as a native u32
};

typedef enum {
    // Any link.
    WIRE_HELLO = 1, // u32 magic, u32 version; then a nonce between brokers, or a task's u32 local id and rank
    WIRE_FAIL,      // u8 whether the root has told the user, string reason
    WIRE_PROOF,     // string munge credential

    // Node to root.
    WIRE_JOIN,     // u32 node id, string name, u32 tasks, u32 first rank, double speed, load, usable
    WIRE_OPEN,     // a task has called dwm_init: string the node's endpoint
    WIRE_TROUBLE,  // string why no program can now finish; harmless unless one is open, or opens later
    WIRE_PROGRESS, // u64 loop, leases seen, items done, results sent; double busy_s; u8 asks; u32 idle
                   // tasks; u64 lo, hi of a range handed back
    WIRE_BYE,

    // Collective calls: task to node to root, and back once all have entered.
    WIRE_ENTER,   // a wire_call_t
    WIRE_RELEASE, // u8 wire_wireup_t, u32 first rank of the parent node, u32 children

    // Wire-up.
    WIRE_WELCOME, // node to task: u32 ranks, string the node's endpoint
    WIRE_PARENT,  // string the parent's endpoint: from the first task or the root. To the root: a request

    // Loops.
    WIRE_LEASE,    // root to node: u64 lo, hi
    WIRE_NEXT,     // task to node: commits its packet; u64 results sent since the last one
    WIRE_PACKET,   // node to task: u64 lo, hi
    WIRE_FINISHED, // root to node to task: u64 results sent by all ranks

    // User data, along the tree of node brokers.
    WIRE_DATA,   // raw bytes of a broadcast
    WIRE_RESULT, // u32 rank, raw bytes for rank 0
} wire_type_t;

typedef enum {
    WIRE_WIREUP_NONE, // there is nothing to exchange
    WIRE_WIREUP_PMIX,
    WIRE_WIREUP_ROOT,
} wire_wireup_t;

#define WIRE_NO_RANK 0xffffffffu

// Returns the size of the address, or 0 if the name is too long.
static inline socklen_t wire_local_address(const char *name, struct sockaddr_un *address)
{
    size_t size = strlen(name);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (size >= sizeof address->sun_path)
        return 0;
    memcpy(address->sun_path + 1, name, size);
    return offsetof(struct sockaddr_un, sun_path) + 1 + size;
}

#endif
