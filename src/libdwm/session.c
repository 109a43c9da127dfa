// SPDX-License-Identifier: MIT
// dwm_init, dwm_finalize, and what a rank knows between them.
#include "libdwm/session.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "libdwm/channel.h"
#include "libdwm/connection.h"
#include "libdwm/dwm.h"
#include "libdwm/error.h"
#include "libdwm/start.h"
#include "libdwm/wireup.h"
#include "services/pool/messages.h"

static struct {
    int rank, size, leader;
    bool busy, hooked, by_plugin;
} session;

bool session_is_open(const char *function)
{
    return !error_occurred && (connection_fd() >= 0 ||
                               error_raise("%s was called before dwm_init, or after dwm_finalize", function));
}

bool session_is_idle(const char *function)
{
    return session_is_open(function) &&
           (!session.busy || error_raise("%s was called before the end of a loop or pool", function));
}

void session_set_busy(bool busy)
{
    session.busy = busy;
}

static bool enter(wire_call_t *call)
{
    call->leader = session.rank;
    return channel_send((message_t){&program_enter_type, call});
}

static bool await_release(wire_call_t *call, program_release_t *release)
{
    if (!channel_expect(&program_release_type, release))
        return false;
    call->marks = release->marks;
    session.leader = release->leader;
    return true;
}

bool session_call(wire_call_t *call, program_release_t *release)
{
    return enter(call) && await_release(call, release);
}

static bool attach(uint32_t local_id, char endpoint[WIRE_TEXT_BYTES])
{
    program_welcome_t welcome;
    if (!channel_attach((task_attach_t){local_id, session.rank}, &welcome))
        return false;
    session.size = welcome.ranks;
    snprintf(endpoint, WIRE_TEXT_BYTES, "%s", welcome.endpoint);
    return true;
}

// The node's first task publishes its broker's endpoint, and fetches those that the broker will call.
static bool exchange_endpoints(const char *own, bytes_t lower_peers)
{
    wireup_peer_t peers[WIRE_MAX_PEERS];
    wire_reader_t list = bytes_reader(lower_peers);
    size_t count = 0;
    for (program_peer_t peer;
         own && count < WIRE_MAX_PEERS && message_next(&list, &program_peer_type, &peer);)
        peers[count++].rank = peer.first_rank;
    wireup_exchange(own, peers, count);
    for (size_t i = 0; i < count; i++)
        channel_send(MSG(mesh_endpoint, i, peers[i].endpoint));
    return !error_occurred;
}

// A rank that is killed may be done without, but one that exits has a fault that would recur.
static void note_exit(int status, void *unused)
{
    bool is_early = connection_fd() >= 0;
    char reason[WIRE_TEXT_BYTES];
    const char *node = getenv("SLURMD_NODENAME");
    snprintf(reason, sizeof reason, "rank %d%s%.64s ended before the program had finished", session.rank,
             node ? " on " : "", node ? node : "");
    connection_abandon(reason);
    wireup_close();
    start_stop_brokers();
    // The plugin makes srun fail; other launchers see only this status. glibc lets a handler change it.
    if (is_early && status == 0 && !session.by_plugin)
        exit(EXIT_FAILURE);
}

// A forked child is no rank, and must not keep the sockets open past the rank's death.
static void note_fork(void)
{
    channel_close();
    start_forget();
}

static void hook(void)
{
    if (!session.hooked)
        session.hooked = on_exit(note_exit, NULL) == 0 && pthread_atfork(NULL, NULL, note_fork) == 0;
}

static bool session_open(const start_t *start)
{
    session.by_plugin = start->by_plugin;
    session.rank = start->rank;
    char endpoint[WIRE_TEXT_BYTES];
    if (!channel_open(start->broker) || !attach(start->local_id, endpoint))
        return false;

    // A fence hangs if a rank is absent, so it starts only when the root has heard that all are here and
    // able.
    bool has_pmix = start->by_plugin && wireup_can_use_pmix();
    wire_call_t call = {.kind = WIRE_CALL_INIT, .marks = has_pmix ? 0 : WIRE_LACKS_PMIX};
    program_release_t release;
    if (!enter(&call))
        return false;
    if (start->timeout_s && !channel_has_news_within(start->timeout_s))
        return wireup_give_up(start->timeout_s);
    return await_release(&call, &release) &&
           (call.marks & WIRE_LACKS_PMIX ||
            exchange_endpoints(start->local_id == 0 ? endpoint : NULL, release.answer));
}

int dwm_init(void)
{
    if (connection_fd() >= 0)
        error_raise("dwm_init was called twice");
    hook();
    start_t start;
    return !error_occurred && start_find_broker(&start) && session_open(&start) ? 0 : -1;
}

int dwm_finalize(void)
{
    program_release_t answer;
    start_note_finalize();
    if (!session_is_idle(__func__) || !session_call(&(wire_call_t){.kind = WIRE_CALL_FINALIZE}, &answer))
        return -1;
    channel_close();
    start_stop_brokers();
    return 0;
}

// These three still answer after dwm_finalize, when programs tend to print.
static int known(const char *function, int value)
{
    return session.size > 0 || session_is_open(function) ? value : -1;
}

int dwm_rank(void)
{
    return known(__func__, session.rank);
}

int dwm_size(void)
{
    return known(__func__, session.size);
}

int dwm_leader(void)
{
    return known(__func__, session.leader);
}

int dwm_abort(const char *reason)
{
    if (!error_occurred)
        error_raise("rank %d: %s", session.rank, reason ? reason : "dwm_abort was called");
    return -1;
}

int dwm_fd(void)
{
    return session_is_open(__func__) ? connection_fd() : -1;
}
