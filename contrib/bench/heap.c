// SPDX-License-Identifier: MIT
// Preloaded into a program, appends the KiB that it holds from malloc to the file that HEAP_FILE names.
// Resident memory alone would hide a leak, since malloc fills freed pages first.
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *record(void *path)
{
    for (;; usleep(200000)) {
        struct mallinfo2 heap = mallinfo2();
        FILE *file = fopen(path, "ae");
        if (file) {
            fprintf(file, "%zu\n", (heap.uordblks + heap.hblkhd) / 1024);
            fclose(file);
        }
    }
    return NULL;
}

__attribute__((constructor)) static void start(void)
{
    unsetenv("LD_PRELOAD");
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (!getenv("HEAP_FILE") || pthread_create(&thread, NULL, record, getenv("HEAP_FILE")) != 0)
        abort();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
