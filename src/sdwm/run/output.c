// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sdwm/run/run.h"

// A result is: u8 whether the command has ended, the bytes of each stream, u64 line, u32 status, string node.
static void send_result(output_sender_t *sender, bool ended, uint64_t line, int status)
{
    wire_writer_t result = {0};
    wire_put_u8(&result, ended);
    for (int stream = 0; stream < OUTPUT_STREAMS; stream++) {
        wire_writer_t *unsent = &sender->unsent[stream];
        wire_put_bytes(&result, unsent->data, unsent->size);
        result.failed |= unsent->failed;
        wire_writer_free(unsent);
    }
    wire_put_u64(&result, line);
    wire_put_u32(&result, status);
    wire_put_string(&result, getenv("SLURMD_NODENAME"));
    if (result.failed)
        run_die("hold a command's output");
    dwm_loop_result(sender->loop, result.data, result.size);
    wire_writer_free(&result);
    sender->has_sent = !ended;
}

void output_add(output_sender_t *sender, output_stream_t stream, const void *data, size_t size)
{
    wire_put_raw(&sender->unsent[stream], data, size);
    if (sender->unsent[stream].size > OUTPUT_CHUNK_BYTES || sender->unsent[stream].failed)
        send_result(sender, false, 0, 0);
}

void output_end_command(output_sender_t *sender, uint64_t line, int wait_status)
{
    if (wait_status != 0 || sender->has_sent || sender->unsent[OUTPUT_OUT].size ||
        sender->unsent[OUTPUT_ERR].size)
        send_result(sender, true, line, wait_status);
}

static FILE *open_spool(void)
{
    const char *folder = getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/sdwm-XXXXXX", folder && *folder ? folder : "/tmp");
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return NULL;
    unlink(path);
    return fdopen(fd, "w+");
}

static void spool_part(FILE **spool, const void *data, size_t size)
{
    if (size == 0)
        return;
    if (!*spool)
        *spool = open_spool();
    if (!*spool || fwrite(data, 1, size, *spool) != size || fflush(*spool) != 0)
        run_die("keep a command's output in $TMPDIR");
}

static void print_whole(FILE **spool, const void *end, size_t end_size, FILE *out)
{
    if (*spool) {
        rewind(*spool);
        char data[OUTPUT_CHUNK_BYTES];
        for (size_t size; (size = fread(data, 1, sizeof data, *spool)) > 0;)
            fwrite(data, 1, size, out);
        if (ferror(*spool))
            run_die("read back a command's output");
        fclose(*spool);
        *spool = NULL;
    }
    fwrite(end, 1, end_size, out);
    if (fflush(out) != 0 || ferror(out))
        run_die("write a command's output");
}

static void note_status(output_printer_t *printer, wire_reader_t *result)
{
    uint64_t line = wire_get_u64(result);
    int status = wire_get_u32(result);
    const char *node = wire_get_string(result);
    if (status == 0)
        return;
    printer->failures++;
    fprintf(stderr, "sdwm: %s:%" PRIu64 ": %s %d on %s\n", printer->list_name, line,
            WIFSIGNALED(status) ? "killed by signal" : "exit status",
            WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status), node);
}

void output_gather(int rank, const void *data, size_t size, void *argument)
{
    output_printer_t *printer = argument;
    wire_reader_t result = wire_reader(data, size);
    bool ended = wire_get_u8(&result);
    for (int stream = 0; stream < OUTPUT_STREAMS; stream++) {
        size_t part_size;
        const void *part = wire_get_bytes(&result, &part_size);
        if (!part) {
            errno = EPROTO;
            run_die("read another rank's result");
        }
        if (ended)
            print_whole(&printer->spools[rank][stream], part, part_size,
                        stream == OUTPUT_OUT ? stdout : stderr);
        else
            spool_part(&printer->spools[rank][stream], part, part_size);
    }
    note_status(printer, &result);
}
