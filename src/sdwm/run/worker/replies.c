// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/worker/replies.h"

#include "overlay/need.h"

void replies_add(replies_t *replies, message_t reply)
{
    message_put(&replies->frames, reply);
    need_room(!replies->frames.failed);
    replies->finished += reply.type->code == ending_type.code || reply.type->code == reply_back_type.code;
}

void replies_flush(replies_t *replies, link_t *link, uint32_t run)
{
    if (replies->frames.size > 0)
        link_send(link, MSG(run_replies, run, .finished = replies->finished,
                            .replies = bytes_of(&replies->frames)));
    replies->frames.size = replies->finished = 0;
}
