// SPDX-License-Identifier: MIT
// Keeps the given number of threads busy. The first thread ends, so the process looks like a zombie.
#include <pthread.h>
#include <stdlib.h>

static void *spin(void *argument)
{
    for (volatile int forever = 1; forever;)
        continue;
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    for (long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1; count > 0; count--)
        pthread_create(&thread, NULL, spin, NULL);
    pthread_exit(NULL);
}
