// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/queue/ids.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "services/queue/messages.h"

static const char SEPARATORS[] = ",: \t\r\n";

const char *ids_read(wire_writer_t *ids, const char *text)
{
    // An empty text is mostly the id of a command that could not be submitted.
    if (!text[strspn(text, SEPARATORS)])
        return "has no id; has an earlier sdwm submit failed?";
    while (*(text += strspn(text, SEPARATORS))) {
        char *end;
        errno = 0;
        uint64_t id = strtoull(text, &end, 10);
        if (!isdigit((unsigned char)*text) || id == 0 || errno || !strchr(SEPARATORS, *end))
            return "is not a list of ids, as sdwm submit prints them";
        if (ids->size / sizeof id >= QUEUE_MOST_IDS)
            return "goes past the limit of 1,048,576 ids";
        wire_put_u64(ids, id);
        text = end;
    }
    return ids->failed ? "does not fit in memory" : NULL;
}
