// SPDX-License-Identifier: MIT
// The least that a farm under srun must do: meet once, and take commands from a counter. The counter is in
// shared memory, which works only because the sandbox's nodes are one machine.
#include <fcntl.h>
#include <pmix.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "farm-list.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: farm-floor LIST FILE_OF_ZEROS");
    int count = list_read(argv[1]);
    atomic_int *next = mmap(NULL, sizeof *next, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[2], O_RDWR), 0);
    if (next == MAP_FAILED)
        err(1, "%s", argv[2]);
    pmix_proc_t self;
    if (PMIx_Init(&self, NULL, 0) != PMIX_SUCCESS || PMIx_Fence(NULL, 0, NULL, 0) != PMIX_SUCCESS)
        errx(1, "the tasks cannot meet through PMIx");
    for (int number; (number = atomic_fetch_add(next, 1)) < count; list_await(0))
        list_start(number);
    return PMIx_Finalize(NULL, 0) != PMIX_SUCCESS;
}
