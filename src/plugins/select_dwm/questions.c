// SPDX-License-Identifier: GPL-2.0-or-later
// The connections of sdwm and srun; wire/query.h has the protocol. Their number, their time and the checks of
// credentials that they cause are bounded.
#include <errno.h>
#include <poll.h>
#include <sodium.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "answers.h"
#include "common/clock.h"
#include "service.h"
#include "wire/auth.h"

enum {
    MAX_CLIENTS = 32
};
static const double CLIENT_TIME_S = 10;

typedef struct {
    int socket;
    double opened_s; // 0 for a free place
    uint8_t nonce[WIRE_QUERY_NONCE_BYTES];
    wire_writer_t question, answer;
    size_t sent;
} client_t;

static client_t clients[MAX_CLIENTS];

static void drop(client_t *client)
{
    if (client->opened_s)
        close(client->socket);
    wire_writer_free(&client->question);
    wire_writer_free(&client->answer);
    *client = (client_t){0};
}

// A real client asks at once, so the one that has been silent for longest makes way.
static client_t *place_for_client(void)
{
    client_t *oldest = NULL;
    for (client_t *client = clients; client < clients + MAX_CLIENTS; client++)
        if (!client->answer.size && (!oldest || client->opened_s < oldest->opened_s))
            oldest = client;
    return oldest;
}

static void greet(int listener, client_t *client)
{
    int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket < 0) {
        // Out of descriptors, the listener stays readable.
        if (errno == EMFILE || errno == ENFILE)
            usleep(100000);
        return;
    }
    drop(client);
    *client = (client_t){.socket = socket, .opened_s = clock_now_s()};
    randombytes_buf(client->nonce, sizeof client->nonce);
    wire_writer_t greeting = {0};
    wire_put_u32(&greeting, WIRE_QUERY_MAGIC);
    wire_put_u32(&greeting, WIRE_QUERY_VERSION);
    wire_put_raw(&greeting, client->nonce, sizeof client->nonce);
    if (send(socket, greeting.data, greeting.size, MSG_NOSIGNAL) != WIRE_QUERY_GREETING_BYTES)
        drop(client);
    wire_writer_free(&greeting);
}

static void answer(client_t *client)
{
    static wire_rate_t rates[2] = {{.per_s = 50, .burst = 200}, {.per_s = 50, .burst = 200}};
    const char *text = (const char *)client->question.data;
    bool is_optional = *text == WIRE_QUERY_OPTIONAL;
    if (!wire_rate_allows(&rates[is_optional], clock_now_s())) {
        wire_put_string(&client->answer, WIRE_QUERY_BUSY);
        return;
    }
    wire_auth_t auth = service_auth();
    wire_writer_t body = {0};
    uid_t user;
    const char *cause;
    bool valid = wire_auth_check(&auth, WIRE_QUERY_PURPOSE, text + is_optional, &user, &body, &cause);
    wire_reader_t fields = wire_reader(body.data, body.size);
    const void *nonce = wire_get_raw(&fields, sizeof client->nonce);
    wire_question_t question = {.kind = wire_get_u8(&fields)};
    question.job = wire_get_u32(&fields);
    if (wire_query_is_sruns(question.kind)) {
        question.profile = wire_get_string(&fields);
        question.srun_pid = wire_get_u32(&fields);
    }
    if (valid && !fields.failed && memcmp(nonce, client->nonce, sizeof client->nonce) == 0) {
        answers_write(&question, user, &client->answer);
    } else {
        char refusal[256];
        snprintf(refusal, sizeof refusal, "the controller refused the %s credential: %s",
                 wire_auth_name(&auth), valid ? "it is for another connection" : cause);
        wire_put_string(&client->answer, refusal);
    }
    wire_writer_free(&body);
}

// Returns false when the connection is over.
static bool advance(client_t *client)
{
    if (!client->answer.size) {
        char part[16384];
        ssize_t size = recv(client->socket, part, sizeof part, 0);
        if (size <= 0)
            return size < 0 && errno == EAGAIN;
        wire_put_raw(&client->question, part, size);
        if (client->question.failed || client->question.size > WIRE_QUERY_MAX_QUESTION_BYTES)
            return false;
        if (!memchr(part, '\0', size))
            return true;
        answer(client);
    }
    if (client->answer.failed)
        return false;
    ssize_t size = send(client->socket, client->answer.data + client->sent,
                        client->answer.size - client->sent, MSG_NOSIGNAL);
    client->sent += size > 0 ? size : 0;
    return size < 0 ? errno == EAGAIN : client->sent < client->answer.size;
}

void questions_serve(int listener)
{
    struct pollfd polled[MAX_CLIENTS + 1];
    for (int i = 0; i < MAX_CLIENTS; i++)
        polled[i] = (struct pollfd){.fd = clients[i].opened_s ? clients[i].socket : -1,
                                    .events = clients[i].answer.size ? POLLOUT : POLLIN};
    polled[MAX_CLIENTS] = (struct pollfd){.fd = place_for_client() ? listener : -1, .events = POLLIN};
    poll(polled, MAX_CLIENTS + 1, 1000);
    for (int i = 0; i < MAX_CLIENTS; i++)
        if ((polled[i].revents && !advance(&clients[i])) ||
            clock_now_s() > clients[i].opened_s + CLIENT_TIME_S)
            drop(&clients[i]);
    if (polled[MAX_CLIENTS].revents && place_for_client())
        greet(listener, place_for_client());
}
