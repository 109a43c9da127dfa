// SPDX-License-Identifier: GPL-2.0-or-later
#ifndef DWM_SERVICES_OWNERS_MESSAGES_H
#define DWM_SERVICES_OWNERS_MESSAGES_H

#include "common/message.h"
#include "wire/score.h"

// From a shared node to the root, at each change.
typedef struct {
    wire_owner_t owner;
} owner_news_t;
MESSAGE(owner_news, 120, owner);

#endif
