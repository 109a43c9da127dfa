// SPDX-License-Identifier: GPL-2.0-or-later
// The programs and libraries that ranks have loaded: what each is to MPI, and how to step out of its frames.
#ifndef DWM_MPIWAIT_MODULE_H
#define DWM_MPIWAIT_MODULE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef enum {
    ROLE_PROGRAM,   // the executable, and code that it generates
    ROLE_LIBRARY,   // any other
    ROLE_SYSTEM,    // libc and the like, which work for whoever calls them
    ROLE_TRANSPORT, // what an MPI library is built on
    ROLE_MPI,       // the library that programs call
} role_t;

typedef enum {
    FUNCTION_OTHER,
    FUNCTION_INIT,
    FUNCTION_FINALIZE,
} function_t;

// Where a frame's caller is. The offsets of saved registers count from the canonical frame address.
typedef struct {
    enum {
        BASE_NONE, // the caller cannot be found
        BASE_SP,
        BASE_BP,
    } base;
    int32_t frame_offset, return_offset, bp_offset; // the last is 0 if the register is unchanged
    function_t function;
} rule_t;

typedef struct modules modules_t;
typedef struct module module_t;

role_t module_role(const char *path);

// These two return NULL if memory is short or there are too many modules.
modules_t *modules_create(void);
// `path` is as /proc/PID/maps gives it. The file is read when a rule is first needed.
module_t *modules_find(modules_t *modules, pid_t pid, const char *path, dev_t device, ino_t inode);
void modules_destroy(modules_t *modules);

// For the instruction at that offset in the file. `module` may be NULL.
rule_t modules_rule(modules_t *modules, module_t *module, uint64_t offset);

#endif
