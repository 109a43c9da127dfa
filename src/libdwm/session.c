// SPDX-License-Identifier: MIT
// dwm_init, dwm_finalize and the broadcast.
#include "libdwm/session.h"

#include <stdio.h>
#include <stdlib.h>

#include "libdwm/channel.h"
#include "libdwm/dwm.h"
#include "libdwm/wireup.h"

static struct {
    int rank, size;
    bool in_loop;
} session;

static void require_open(const char *function)
{
    if (channel_fd() < 0)
        fatal("%s was called before dwm_init, or after dwm_finalize", function);
}

void session_require_idle(const char *function)
{
    require_open(function);
    if (session.in_loop)
        fatal("%s was called before dwm_loop_end", function);
}

void session_set_in_loop(bool in_loop)
{
    session.in_loop = in_loop;
}

void session_enter(const wire_call_t *call)
{
    wire_writer_t body = {0};
    wire_put_call(&body, call);
    channel_send(WIRE_ENTER, &body);
}

static wire_reader_t expect(wire_type_t type)
{
    wire_reader_t body;
    channel_check(channel_receive(&body) == type);
    return body;
}

static uint32_t task_number(const char *name)
{
    const char *text = getenv(name);
    if (!text || !*text)
        fatal("%s is not set; start the program with srun --dwm", name);
    return strtoul(text, NULL, 10);
}

static void attach(uint32_t local_id, char endpoint[WIRE_TEXT_BYTES])
{
    wire_writer_t hello = {0};
    wire_put_u32(&hello, WIRE_MAGIC);
    wire_put_u32(&hello, WIRE_VERSION);
    wire_put_u32(&hello, local_id);
    wire_put_u32(&hello, session.rank);
    channel_send(WIRE_HELLO, &hello);

    wire_reader_t welcome = expect(WIRE_WELCOME);
    session.size = wire_get_u32(&welcome);
    snprintf(endpoint, WIRE_TEXT_BYTES, "%s", wire_get_string(&welcome));
    channel_check(!welcome.failed);
}

int dwm_init(void)
{
    if (channel_fd() >= 0)
        fatal("dwm_init was called twice");
    const char *broker = getenv(WIRE_BROKER_ENV);
    if (!broker)
        fatal("this task has no broker: start it with srun --dwm, in a step that is not heterogeneous, on "
              "nodes with spank_dwm.so in plugstack.conf");
    session.rank = task_number("SLURM_PROCID");
    uint32_t local_id = task_number("SLURM_LOCALID");
    channel_open(broker);
    char endpoint[WIRE_TEXT_BYTES];
    attach(local_id, endpoint);

    // A fence hangs if a rank is absent, so it starts only when the root has heard that all are here and
    // able.
    session_enter(&(wire_call_t){.kind = WIRE_CALL_INIT, .can_pmix = wireup_can_use_pmix()});
    wire_reader_t release = expect(WIRE_RELEASE);
    if (wire_get_u8(&release) != WIRE_WIREUP_PMIX)
        return 0;
    uint32_t parent_rank = wire_get_u32(&release);
    bool is_first = local_id == 0;
    char parent[WIRE_TEXT_BYTES];
    wireup_exchange(is_first ? endpoint : NULL, is_first ? parent_rank : WIRE_NO_RANK, parent);
    if (is_first) {
        wire_writer_t body = {0};
        wire_put_string(&body, parent);
        channel_send(WIRE_PARENT, &body);
    }
    return 0;
}

int dwm_finalize(void)
{
    session_require_idle(__func__);
    session_enter(&(wire_call_t){.kind = WIRE_CALL_FINALIZE});
    expect(WIRE_RELEASE);
    channel_close();
    return 0;
}

int dwm_rank(void)
{
    require_open(__func__);
    return session.rank;
}

int dwm_size(void)
{
    require_open(__func__);
    return session.size;
}

int dwm_fd(void)
{
    require_open(__func__);
    return channel_fd();
}

static void send_broadcast(const char *data, size_t size)
{
    expect(WIRE_RELEASE);
    for (size_t done = 0; done < size; done += WIRE_DATA_BYTES) {
        wire_writer_t body = {0};
        wire_put_raw(&body, data + done, size - done < WIRE_DATA_BYTES ? size - done : WIRE_DATA_BYTES);
        channel_send(WIRE_DATA, &body);
    }
}

// The data comes along the tree and the release from the root, so either may be first.
static void receive_broadcast(char *data, size_t size)
{
    bool released = false;
    for (size_t done = 0; done < size || !released;) {
        wire_reader_t body;
        wire_type_t type = channel_receive(&body);
        if (type == WIRE_RELEASE) {
            released = true;
            continue;
        }
        channel_check(type == WIRE_DATA && body.left <= size - done);
        memcpy(data + done, body.data, body.left);
        done += body.left;
    }
}

int dwm_bcast(void *data, size_t size, int root)
{
    session_require_idle(__func__);
    if (root < 0 || root >= session.size)
        fatal("dwm_bcast was given root %d, but the ranks are 0 to %d", root, session.size - 1);
    session_enter(&(wire_call_t){.kind = WIRE_CALL_BCAST, .first = size, .second = root});
    if (session.rank == root)
        send_broadcast(data, size);
    else
        receive_broadcast(data, size);
    return 0;
}
