// SPDX-License-Identifier: MIT
// Starts a program from a process that may be large, have threads and belong to someone else.
#ifndef DWM_COMMON_SPAWN_H
#define DWM_COMMON_SPAWN_H

#include <stdbool.h>
#include <sys/types.h>

enum {
    SPAWN_MOST_FILES = 6,
    SPAWN_NULL = -1, // as a file: /dev/null
    SPAWN_SAME = -2, // as the caller has it, open or not
};

typedef struct {
    const char *program;
    char *const *words;
    char *const *environment;    // NULL for the caller's
    int files[SPAWN_MOST_FILES]; // what its descriptors are to be; it gets no others
    bool has_own_session;
    bool is_sibling; // its parent is then the caller's, whose end kills it
} spawn_t;

// Returns the process's id once the program has begun; or -1 and errno.
pid_t spawn_program(const spawn_t *spawn);

// Closes this descriptor and all above it. Makes only system calls.
void spawn_close_from(int first);

#endif
