// SPDX-License-Identifier: MIT
// dwm_init, dwm_finalize, and what a rank knows between them.
#include "libdwm/session.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "libdwm/channel.h"
#include "libdwm/dwm.h"
#include "libdwm/error.h"
#include "libdwm/start.h"
#include "libdwm/wireup.h"

static struct {
    int rank, size, leader;
    bool busy, hooked, by_plugin;
} session;

bool session_is_open(const char *function)
{
    return !error_occurred && (channel_fd() >= 0 ||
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
    wire_writer_t body = {0};
    call->leader = session.rank;
    wire_put_call(&body, call);
    return channel_send(WIRE_ENTER, &body);
}

static bool take_release(wire_call_t *call, wire_reader_t *answer)
{
    call->marks = wire_get_u32(answer);
    session.leader = wire_get_u32(answer);
    return channel_check(!answer->failed);
}

bool session_call(wire_call_t *call, wire_reader_t *answer)
{
    return enter(call) && channel_expect(WIRE_RELEASE, answer) && take_release(call, answer);
}

static bool attach(uint32_t local_id, char endpoint[WIRE_TEXT_BYTES])
{
    wire_writer_t hello = {0};
    wire_put_u32(&hello, WIRE_MAGIC);
    wire_put_u32(&hello, WIRE_VERSION);
    wire_put_u32(&hello, local_id);
    wire_put_u32(&hello, session.rank);
    wire_reader_t welcome;
    if (!channel_send(WIRE_HELLO, &hello) || !channel_expect(WIRE_WELCOME, &welcome))
        return false;
    session.size = wire_get_u32(&welcome);
    snprintf(endpoint, WIRE_TEXT_BYTES, "%s", wire_get_string(&welcome));
    return channel_check(!welcome.failed);
}

// The node's first task publishes its broker's endpoint, and fetches those that the broker will call.
static bool exchange_endpoints(const char *own, wire_reader_t *ranks)
{
    wireup_peer_t peers[WIRE_MAX_PEERS];
    size_t count = 0;
    while (own && ranks->left >= sizeof(uint32_t) && count < WIRE_MAX_PEERS)
        peers[count++].rank = wire_get_u32(ranks);
    wireup_exchange(own, peers, count);
    for (size_t i = 0; i < count; i++) {
        wire_writer_t body = {0};
        wire_put_u8(&body, i);
        wire_put_string(&body, peers[i].endpoint);
        channel_send(WIRE_ENDPOINT, &body);
    }
    return !error_occurred;
}

// A rank that is killed may be done without, but one that exits has a fault that would recur.
static void note_exit(int status, void *unused)
{
    bool is_early = channel_fd() >= 0;
    char reason[WIRE_TEXT_BYTES];
    const char *node = getenv("SLURMD_NODENAME");
    snprintf(reason, sizeof reason, "rank %d%s%.64s ended before the program had finished", session.rank,
             node ? " on " : "", node ? node : "");
    channel_abandon(reason);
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

bool session_open(const start_t *start)
{
    hook();
    session.by_plugin = start->by_plugin;
    session.rank = start->rank;
    char endpoint[WIRE_TEXT_BYTES];
    if (!channel_open(start->broker) || !attach(start->local_id, endpoint))
        return false;

    // A fence hangs if a rank is absent, so it starts only when the root has heard that all are here and
    // able.
    bool has_pmix = start->by_plugin && wireup_can_use_pmix();
    wire_call_t call = {.kind = WIRE_CALL_INIT, .marks = has_pmix ? 0 : WIRE_LACKS_PMIX};
    wire_reader_t ranks;
    if (!enter(&call))
        return false;
    if (start->timeout_s && !channel_has_news_within(start->timeout_s))
        return wireup_give_up(start->timeout_s);
    return channel_expect(WIRE_RELEASE, &ranks) && take_release(&call, &ranks) &&
           (call.marks & WIRE_LACKS_PMIX ||
            exchange_endpoints(start->local_id == 0 ? endpoint : NULL, &ranks));
}

int dwm_init(void)
{
    if (channel_fd() >= 0)
        error_raise("dwm_init was called twice");
    hook();
    start_t start;
    return !error_occurred && start_find_broker(&start) && session_open(&start) ? 0 : -1;
}

int dwm_finalize(void)
{
    wire_reader_t answer;
    start_note_finale();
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
    return session_is_open(__func__) ? channel_fd() : -1;
}
