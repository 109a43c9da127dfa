// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps each node's last benchmark in StateSaveLocation, so that placement goes on as before after a restart,
// and so that a sleeping node, which cannot report, still has a speed.
#ifndef DWM_SELECT_SAVED_H
#define DWM_SELECT_SAVED_H

// Gives the table's nodes that have not reported their saved speeds.
void saved_load(void);
// Writes the file if it lacks the latest speeds and it is time. It may block, so it is for the plugin's own
// thread.
void saved_update(void);

#endif
