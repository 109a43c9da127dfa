// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/status/view.h"

static bool are_commands(bytes_t commands)
{
    wire_reader_t list = bytes_reader(commands);
    for (status_command_t command; message_next(&list, &status_command_type, &command);)
        if (command.result >= STATUS_RESULTS)
            return false;
    return !list.failed;
}

static bool are_works(bytes_t works)
{
    wire_reader_t list = bytes_reader(works);
    for (status_work_t work; message_next(&list, &status_work_type, &work);)
        if (work.state >= WORK_STATES)
            return false;
    return !list.failed;
}

bool view_read(view_t *view, const frame_t *frame)
{
    status_answer_t *lists = &view->lists;
    if (!message_get(frame, &status_answer_type, lists) || !are_works(lists->works) ||
        !are_commands(lists->running) || !are_commands(lists->failures) || !are_commands(lists->skips) ||
        !are_commands(lists->ended) || !are_commands(lists->largest))
        return false;
    wire_reader_t works = bytes_reader(lists->works);
    if (!message_next(&works, &status_work_type, &view->total))
        return false;
    lists->works = (bytes_t){works.data, works.left};
    return true;
}

bool view_is_empty(const view_t *view)
{
    return view->lists.works.size == 0;
}
