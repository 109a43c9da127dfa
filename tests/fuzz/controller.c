// SPDX-License-Identifier: GPL-2.0-or-later
// What a stranger can send to select/dwm: the input goes to it as a datagram, and as a question.
#include <errno.h>
#include <sodium.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fuzz.h"
#include "plugins/select_dwm/answers.h"
#include "plugins/select_dwm/service.h"
#include "plugins/select_dwm/table.h"

int __wrap_usleep(useconds_t time_us);
int __wrap_usleep(useconds_t time_us)
{
    return 0;
}

void service_complain(const char *format, ...)
{
}

static bool uses_tokens;

static bool refuse_token(const char *token, uid_t *signer, wire_writer_t *payload)
{
    return false;
}

wire_auth_t service_auth(void)
{
    return (wire_auth_t){
        .uses_tokens = uses_tokens, .munge_socket = "/nonexistent/munge.socket", .read_token = refuse_token};
}

void answers_write(const wire_question_t *question, uid_t user, wire_writer_t *answer)
{
    fuzz_fail("a stranger gets no answer", __FILE__, __LINE__);
}

static const char *name_of(size_t index)
{
    return index ? "n2" : "n1";
}

// An answer that was larger than its cause would serve to flood a third party.
static void send_datagram(const uint8_t *data, size_t size)
{
    int ends[2];
    uint8_t answer[WIRE_HEARTBEAT_MAX_BYTES];
    fuzz_assert(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends) == 0);
    fuzz_assert(send(ends[0], data, size, 0) == (ssize_t)size);
    reports_serve(ends[1]);
    fuzz_assert(recv(ends[0], answer, sizeof answer, 0) <= (ssize_t)size);
    const table_t *table = table_lock();
    for (size_t i = 0; i < table->count; i++)
        fuzz_assert(isnan(table->nodes[i].reported_s) && table->nodes[i].handshakes == 0);
    table_unlock();
    close(ends[0]);
    close(ends[1]);
}

static void send_question(const uint8_t *data, size_t size)
{
    uint8_t answer[1024];
    int listener, fd = fuzz_connect(&listener);
    questions_serve(listener);
    fuzz_assert(recv(fd, answer, sizeof answer, 0) == WIRE_QUERY_GREETING_BYTES);
    fuzz_assert(send(fd, data, size, 0) == (ssize_t)size && shutdown(fd, SHUT_WR) == 0);
    ssize_t got;
    do
        questions_serve(listener);
    while ((got = recv(fd, answer, sizeof answer, 0)) < 0 && errno == EAGAIN);
    wire_reader_t fields = wire_reader(answer, got > 0 ? got : 0);
    fuzz_assert(got <= 0 || (*wire_get_string(&fields) && fields.left == 0));
    close(fd);
    close(listener);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_assert(sodium_init() >= 0 && table_set_nodes(2, name_of));
    for (int way = 0; way < 2; way++) {
        uses_tokens = way;
        send_datagram(data, size);
        send_question(data, size);
    }
    return 0;
}
