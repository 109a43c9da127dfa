// SPDX-License-Identifier: GPL-2.0-or-later
#include "client.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>

#include "common/clock.h"
#include "events.h"
#include "root.h"
#include "sdwm/client/common.h"
#include "sdwm/run/ledger/output.h"

// As with poll.
static const double LEAST_WAIT_S = 0.001;

// A farm cannot be destroyed. All stay on this list, so that a leak checker finds only what they have lost.
static client_t *latest;
// The one whose code is running.
static client_t *current;

void sdwm_say(const char *format, ...)
{
    char text[256], *said = current->run.said;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    snprintf(said + strlen(said), sizeof current->run.said - strlen(said), "%s\n", text);
}

void sdwm_die(const char *format, ...)
{
    static char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    world_fail(text);
}

void sdwm_abort(void)
{
    world_fail("the run has aborted");
}

void *sdwm_need(void *memory)
{
    if (!memory)
        world_fail("out of memory");
    return memory;
}

char *sdwm_text(wire_writer_t *writer)
{
    wire_put_u8(writer, '\0');
    writer->size--;
    return (char *)writer->data;
}

input_t *input_open(const options_t *options)
{
    return NULL;
}

int input_fd(const input_t *input)
{
    return -1;
}

static double next_arrival_s(const client_t *client)
{
    return client->opened_s + client->read * client->run.plan.arrival_s;
}

rows_status_t input_next(input_t *input, job_text_t *job)
{
    static char command[24];
    if (current->read == current->run.plan.commands)
        return ROWS_END;
    if (clock_now_s() < next_arrival_s(current))
        return ROWS_WAIT;
    snprintf(command, sizeof command, "c%" PRIu64, ++current->read);
    *job = (job_text_t){.number = current->read, .command = current->run.plan.text};
    job->needs =
        current->run.plan.needs ? current->run.plan.needs(job->number) : current->run.plan.options.needs;
    if (!job->command)
        job->command = command;
    return ROWS_MORE;
}

bool joblog_skips(joblog_t *log, const job_text_t *job)
{
    return false;
}

void output_discard(spool_t *spool, printed_t *printed)
{
    for (int i = 0; i < STREAMS; i++)
        spool_drop_all(spool, &printed->extents[i]);
}

static bool print(const char *data, size_t size, void *argument)
{
    fate_t *fate = argument;
    size_t used = strlen(fate->printed);
    snprintf(fate->printed + used, sizeof fate->printed - used, "%.*s", (int)size, data);
    return true;
}

void ledger_take_output(ledger_t *ledger, job_t *job, printed_t *printed, const reply_output_t *output)
{
    spool_append(&ledger->spool, &printed->extents[output->stream != STREAM_OUT], output->data.data,
                 output->data.size);
}

void ledger_note_running(ledger_t *ledger, job_t *job, printed_t *printed)
{
    world_fail("no run here has live output");
}

void ledger_salvage(ledger_t *ledger, job_t *job)
{
    if (printed_has_any(&job->printed))
        spool_replay(&ledger->spool, &job->printed.extents[STREAM_OUT], print,
                     &current->run.fates[job->text.number]);
    output_discard(&ledger->spool, &job->printed);
}

void ledger_settle(ledger_t *ledger, job_t *job)
{
    fate_t *fate = &current->run.fates[job->text.number];
    fate->settled++;
    fate->node = job->node;
    fate->ending = job->ending;
    ledger_salvage(ledger, job);
    if (job->ending.cut_by) {
        ledger->cut++;
        return;
    }
    ++*(job_succeeded(job) ? &ledger->counts.succeeded : &ledger->counts.failed);
    if (ledger->halt_status < 0)
        ledger->halt_status = halt_status(&ledger->options->halt, ledger->counts, job->ending.exit_status);
}

client_t *client_create(plan_t plan)
{
    client_t *client = sdwm_need(calloc(1, sizeof *client));
    client->earlier = latest;
    latest = current = client;
    run_t *run = &client->run;
    run->plan = plan;
    run->plan.options.tries = plan.options.tries ? plan.options.tries : 1;
    run->plan.options.longest_first = plan.log ? "log" : NULL;
    if (plan.needs) {
        run->plan.options.needs.cpus = 1;
        run->plan.options.need_templates[NEED_CPUS] = "{}";
    }
    run->fates = sdwm_need(calloc(plan.commands + 1, sizeof *run->fates));
    run->ledger = (ledger_t){.options = &run->plan.options, .counts.total = plan.commands, .halt_status = -1};
    client->opened_s = clock_now_s();
    backlog_open(&client->backlog, &run->plan.options, NULL);
    client->due_s = INFINITY;
    return client;
}

static void send_to_root(message_t message)
{
    if (message.type->code == run_close_type.code)
        message_put(&current->run.summary, message);
    events_send(root_take_from_client, current, message);
}

static void create_farm(client_t *client, const frame_t *frame)
{
    run_t *run = &client->run;
    history_t past = {0};
    if (run->plan.log) {
        FILE *file = sdwm_need(fmemopen((char *)run->plan.log, strlen(run->plan.log), "r"));
        history_read(&past, file, "log");
        fclose(file);
    }
    farm_parts_t parts = {&run->plan.options, &run->ledger, &client->backlog, &past, .send = send_to_root};
    run_roster_t roster;
    if (!message_get(frame, &run_roster_type, &roster) || !(run->farm = farm_create(&parts, &roster)))
        world_fail("the farm has refused its roster");
}

static bool is_all_settled(const run_t *run)
{
    return run->ledger.counts.succeeded + run->ledger.counts.failed + run->ledger.cut == run->plan.commands;
}

static bool is_at_end(const client_t *client)
{
    const run_t *run = &client->run;
    farm_state_t state = farm_state(run->farm);
    if (client->is_stopping)
        return state.busy_slots == 0 || clock_now_s() >= client->gives_up_s;
    uint64_t ended = run->ledger.counts.succeeded + run->ledger.counts.failed + run->ledger.cut;
    return ended + state.left_out == run->plan.commands || state.usable_slots == 0 ||
           (state.obstacle && state.busy_slots == 0) ||
           (run->ledger.halt_status >= 0 &&
            (state.busy_slots == 0 || run->plan.options.halt.when == HALT_NOW));
}

static void on_time(void *target, const frame_t *unused);

static void tend(client_t *client)
{
    run_t *run = &client->run;
    backlog_read(&client->backlog);
    double due_s = client->is_stopping ? client->gives_up_s : farm_tend(run->farm, true);
    if (client->backlog.status == ROWS_WAIT)
        due_s = fmin(due_s, next_arrival_s(client));
    if (is_at_end(client)) {
        if (client->is_stopping)
            farm_give_up(run->farm);
        farm_close(run->farm, is_all_settled(run), client->is_stopping ? SIGTERM : 0);
        run->is_over = true;
        run->over_s = world_now_s();
    } else if (due_s + LEAST_WAIT_S < client->due_s) {
        client->due_s = fmax(due_s, clock_now_s() + LEAST_WAIT_S);
        events_post(client->due_s, on_time, client);
    }
}

static bool is_frozen(const client_t *client)
{
    return clock_now_s() < client->frozen_until_s;
}

static void take(client_t *client, const frame_t *frame)
{
    if (!client->run.farm)
        create_farm(client, frame);
    else if (!farm_take(client->run.farm, frame))
        world_fail("the farm has refused a message");
}

static void wake(void *target, const frame_t *frame)
{
    client_t *client = current = target;
    if (client->run.is_over || is_frozen(client))
        return;
    wire_reader_t list = bytes_reader(bytes_of(&client->unread));
    for (frame_t unread; message_next_frame(&list, &unread);)
        take(client, &unread);
    wire_writer_free(&client->unread);
    if (frame)
        take(client, frame);
    if (client->run.farm)
        tend(client);
}

static void on_time(void *target, const frame_t *unused)
{
    client_t *client = target;
    if (clock_now_s() < client->due_s)
        return;
    client->due_s = INFINITY;
    wake(client, NULL);
}

void client_take(void *target, const frame_t *frame)
{
    client_t *client = target;
    if (is_frozen(client)) {
        frame_put_header(sdwm_need(wire_append(&client->unread, FRAME_HEADER_BYTES)), frame->type,
                         frame->body.left);
        wire_put_raw(&client->unread, frame->body.data, frame->body.left);
    }
    wake(client, frame);
}

void world_freeze(run_t *run, double time_s)
{
    client_t *client = (client_t *)run;
    client->frozen_until_s = clock_now_s() + time_s;
    events_post(client->frozen_until_s, wake, client);
}

void world_stop(run_t *run, double patience_s)
{
    client_t *client = current = (client_t *)run;
    client->is_stopping = true;
    client->gives_up_s = clock_now_s() + patience_s;
    farm_stop(run->farm);
    farm_salvage(run->farm);
    tend(client);
}

bool world_tell(run_t *run, message_t message)
{
    static wire_writer_t writer;
    current = (client_t *)run;
    writer.size = 0;
    message_put(&writer, message);
    frame_t frame = events_frame(&writer);
    return farm_take(run->farm, &frame);
}
