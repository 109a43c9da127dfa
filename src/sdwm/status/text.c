// SPDX-License-Identifier: GPL-2.0-or-later
// The status as text: the job's counts, and then lists that share the rest of the screen.
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "report/resources.h"
#include "sdwm/status/view.h"

enum {
    TAIL_LINES = 3,
    HEADING_ROWS = 2, // the first is blank
    MOST_LARGEST = 5,
    MOST_PAST_RUNS = 5,
};

typedef struct {
    char text[320];
} phrase_t;

// In the order of the screen.
typedef enum {
    LIST_WORKS,
    LIST_RUNNING,
    LIST_FAILURES,
    LIST_SKIPS,
    LIST_LARGEST,
    LISTS,
} list_t;

typedef struct {
    const view_t *view;
    screen_t screen;
    bytes_t lists[LISTS];
    unsigned shown[LISTS];
    int id_width, node_width;
    bool names_runs; // since ids would otherwise be ambiguous
} page_t;

#define APPEND(phrase, ...)                                                                                  \
    snprintf((phrase).text + strlen((phrase).text), sizeof(phrase).text - strlen((phrase).text), __VA_ARGS__)

static phrase_t say_counts(const status_work_t *work)
{
    const struct {
        uint64_t count;
        const char *word;
    } parts[] = {{work->counts[STATUS_FAILED], "failed"},       {work->counts[STATUS_SKIPPED], "skipped"},
                 {work->counts[STATUS_CANCELLED], "cancelled"}, {work->unfinished, "unfinished"},
                 {work->counts[STATUS_RUNNING], "running"},     {work->waiting, "waiting"}};
    phrase_t phrase = {""};
    APPEND(phrase, "%" PRIu64 " done", work->counts[STATUS_DONE]);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (parts[i].count > 0)
            APPEND(phrase, ", %" PRIu64 " %s", parts[i].count, parts[i].word);
    if (work->state == WORK_READING)
        APPEND(phrase, ", more to come");
    return phrase;
}

static phrase_t say_pace(const status_work_t *work)
{
    phrase_t phrase = {""};
    double rate = work->rate * (work->rate >= 1 ? 1 : work->rate >= 1.0 / 60 ? 60 : 3600);
    if (isfinite(rate))
        APPEND(phrase, "%.*f commands %s", rate < 10, rate,
               work->rate >= 1          ? "a second"
               : work->rate >= 1.0 / 60 ? "a minute"
                                        : "an hour");
    if (!isfinite(work->left_s))
        return phrase;
    APPEND(phrase, "%sabout ", *phrase.text ? ", " : "");
    if (work->left_s < 100)
        APPEND(phrase, "%.0f s left", ceil(work->left_s));
    else if (work->left_s < 6000)
        APPEND(phrase, "%.0f min left", work->left_s / 60);
    else
        APPEND(phrase, "%.1f h left", work->left_s / 3600);
    return phrase;
}

static phrase_t say_id(const page_t *page, const status_command_t *command)
{
    phrase_t phrase = {""};
    if (page->names_runs && command->run != STATUS_QUEUE)
        APPEND(phrase, "%u:", command->run);
    APPEND(phrase, "%" PRIu64, command->id);
    return phrase;
}

static report_amount_t say_peak(const status_command_t *command)
{
    return command->peak_bytes ? report_bytes(command->peak_bytes) : (report_amount_t){"-"};
}

static void print_work(page_t *page, const status_work_t *work)
{
    static const char *const ENDS[WORK_STATES] = {
        [WORK_FINISHED] = "finished in", [WORK_STOPPED] = "stopped after", [WORK_KILLED] = "killed after"};
    phrase_t end = {""};
    if (status_work_is_over(work))
        APPEND(end, "; %s %s", ENDS[work->state], report_time(work->elapsed_s).text);
    if (work->run == STATUS_QUEUE)
        screen_line(&page->screen, "  queue: %s", say_counts(work).text);
    else
        screen_line(&page->screen, "  run %u: %s%s: %s", work->run, say_counts(work).text, end.text,
                    work->title);
    if (work->silent_s > 0)
        screen_line(&page->screen, "    as of %s ago; sdwm run may be stopped, or nothing reads its output",
                    report_time(work->silent_s).text);
}

static void print_failure(page_t *page, const status_command_t *command)
{
    phrase_t use = {""};
    if (*command->node)
        APPEND(use, " after %s", report_time(command->elapsed_s).text);
    if (command->peak_bytes)
        APPEND(use, ", at %s", say_peak(command).text);
    screen_line(&page->screen, "  %*s  %s%s: %s", page->id_width, say_id(page, command).text, command->reason,
                use.text, command->command);
    screen_span_t lines[TAIL_LINES];
    for (unsigned i = screen_last_lines(command->error_tail, lines, TAIL_LINES); i-- > 0;)
        screen_line(&page->screen, "  %*s  | %.*s", page->id_width, "", lines[i].length, lines[i].start);
}

static void print_command(page_t *page, list_t list, const status_command_t *command)
{
    phrase_t id = say_id(page, command);
    if (list == LIST_FAILURES)
        print_failure(page, command);
    else if (list == LIST_SKIPS)
        screen_line(&page->screen, "  %*s  %s: %s", page->id_width, id.text, command->reason,
                    command->command);
    else if (list == LIST_RUNNING)
        screen_line(&page->screen, "  %*s  %-*s  %8s  %7s  %s", page->id_width, id.text, page->node_width,
                    command->node, report_time(command->elapsed_s).text, say_peak(command).text,
                    command->command);
    else
        screen_line(&page->screen, "  %*s  %-*s  %7s  %s", page->id_width, id.text, page->node_width,
                    command->node, say_peak(command).text, command->command);
}

// Takes the list's next entry, and returns the rows that it needs; 0 if there is none worth showing.
static unsigned take_entry(const page_t *page, list_t list, wire_reader_t *rest)
{
    status_work_t work;
    status_command_t command;
    screen_span_t lines[TAIL_LINES];
    if (list == LIST_WORKS)
        return !message_next(rest, &status_work_type, &work) ||
                       (status_work_is_over(&work) && page->shown[list] >= MOST_PAST_RUNS)
                   ? 0
                   : 1 + (work.silent_s > 0);
    if (!message_next(rest, &status_command_type, &command) ||
        (list == LIST_LARGEST && page->shown[list] >= MOST_LARGEST))
        return 0;
    return 1 + screen_last_lines(command.error_tail, lines, TAIL_LINES);
}

// The lists take turns at adding an entry, so that a long one leaves room for the others.
static void share_rows(page_t *page)
{
    wire_reader_t rest[LISTS];
    for (list_t list = 0; list < LISTS; list++)
        rest[list] = bytes_reader(page->lists[list]);
    unsigned left = page->screen.rows;
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (list_t list = 0; list < LISTS; list++) {
            unsigned rows = take_entry(page, list, &rest[list]);
            if (rows > 0 && page->shown[list] == 0 && list != LIST_WORKS)
                rows += HEADING_ROWS;
            if (rows == 0 || rows > left) {
                rest[list].left = 0;
                continue;
            }
            left -= rows;
            page->shown[list]++;
            has_grown = true;
        }
    }
}

static void find_widths(page_t *page)
{
    for (list_t list = LIST_RUNNING; list < LISTS; list++) {
        wire_reader_t rest = bytes_reader(page->lists[list]);
        status_command_t command;
        for (unsigned i = 0; i < page->shown[list] && message_next(&rest, &status_command_type, &command);
             i++) {
            page->id_width = MAX(page->id_width, (int)strlen(say_id(page, &command).text));
            page->node_width = MAX(page->node_width, (int)strlen(command.node));
        }
    }
}

static void print_heading(page_t *page, list_t list)
{
    static const struct {
        const char *title, *order;
        status_result_t result;
    } HEADINGS[LISTS] = {[LIST_RUNNING] = {"Running, with time and peak memory", "longest", STATUS_RUNNING},
                         [LIST_FAILURES] = {"Failed", "latest", STATUS_FAILED},
                         [LIST_SKIPS] = {"Skipped", "latest", STATUS_SKIPPED}};
    uint64_t count = page->view->total.counts[HEADINGS[list].result];
    screen_line(&page->screen, "%s", "");
    if (list == LIST_LARGEST)
        screen_line(&page->screen, "Most memory (the mean peak is %s)",
                    report_bytes(page->view->lists.mean_peak_bytes).text);
    else if (page->shown[list] < count)
        screen_line(&page->screen, "%s (the %s %u of %" PRIu64 "; --json has more)", HEADINGS[list].title,
                    HEADINGS[list].order, page->shown[list], count);
    else
        screen_line(&page->screen, "%s", HEADINGS[list].title);
}

static void print_list(page_t *page, list_t list)
{
    wire_reader_t rest = bytes_reader(page->lists[list]);
    status_work_t work;
    status_command_t command;
    if (page->shown[list] > 0 && list != LIST_WORKS)
        print_heading(page, list);
    for (unsigned i = 0; i < page->shown[list]; i++) {
        if (list == LIST_WORKS && message_next(&rest, &status_work_type, &work))
            print_work(page, &work);
        else if (list != LIST_WORKS && message_next(&rest, &status_command_type, &command))
            print_command(page, list, &command);
    }
}

static unsigned count_works(bytes_t works)
{
    unsigned count = 0;
    wire_reader_t list = bytes_reader(works);
    for (frame_t frame; message_next_frame(&list, &frame);)
        count++;
    return count;
}

void view_print(const view_t *view, screen_t screen)
{
    const status_answer_t *lists = &view->lists;
    page_t page = {view,
                   screen,
                   {lists->works, lists->running, lists->failures, lists->skips, lists->largest},
                   .names_runs = count_works(lists->works) > 1};
    phrase_t job = {"this session"}, pace = say_pace(&view->total);
    if (view->name)
        snprintf(job.text, sizeof job.text, "job %s", view->name);
    else if (view->job)
        snprintf(job.text, sizeof job.text, "job %u", view->job);
    if (view_is_empty(view)) {
        screen_line(&page.screen, "%s has no commands to show", job.text);
        if (view->job)
            screen_line(&page.screen,
                        "  runs that start as \"srun sdwm run\" or with DWM_LOCAL=1 are not shown");
        if (view->job)
            screen_line(&page.screen, "  if it runs \"sdwm join JOBID\", see \"sdwm status JOBID\"");
        return;
    }
    screen_line(&page.screen, "%s: %s", job.text, say_counts(&view->total).text);
    if (*pace.text)
        screen_line(&page.screen, "  %s", pace.text);
    if (lists->runs == 0)
        page.lists[LIST_WORKS].size = 0;
    share_rows(&page);
    find_widths(&page);
    for (list_t list = 0; list < LISTS; list++)
        print_list(&page, list);
}
