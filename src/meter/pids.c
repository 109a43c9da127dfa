// SPDX-License-Identifier: GPL-2.0-or-later
#include "meter/pids.h"

#include <ctype.h>
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

void pids_add(pids_t *pids, pid_t pid)
{
    if (pids->count == pids->room) {
        size_t room = 2 * pids->room + 16;
        pid_t *each = reallocarray(pids->each, room, sizeof *each);
        if (!each)
            return;
        pids->each = each;
        pids->room = room;
    }
    pids->each[pids->count++] = pid;
}

static void add_folder(pids_t *pids, const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (isdigit((unsigned char)*entry->d_name))
            pids_add(pids, strtol(entry->d_name, NULL, 10));
    closedir(folder);
}

void pids_add_all_processes(pids_t *pids)
{
    add_folder(pids, "/proc");
}

void pids_add_threads(pids_t *pids, pid_t process)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", process);
    add_folder(pids, path);
}

void pids_add_descriptors(pids_t *pids, pid_t process)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", process);
    add_folder(pids, path);
}

bool pids_add_children_of_thread(pids_t *pids, pid_t process, pid_t thread)
{
    char text[64];
    snprintf(text, sizeof text, "/proc/%d/task/%d/children", process, thread);
    FILE *list = fopen(text, "re");
    if (!list)
        return false;
    while (fscanf(list, "%15s", text) == 1)
        pids_add(pids, strtol(text, NULL, 10));
    fclose(list);
    return true;
}

bool pids_add_children(pids_t *pids, pid_t process)
{
    pids_t threads = {0};
    bool is_listed = false;
    pids_add_threads(&threads, process);
    for (size_t i = 0; i < threads.count; i++)
        is_listed |= pids_add_children_of_thread(pids, process, threads.each[i]);
    free(threads.each);
    return is_listed;
}

int pids_compare(const void *left, const void *right)
{
    return *(const pid_t *)left - *(const pid_t *)right;
}

void pids_sort(pids_t *pids)
{
    if (pids->count)
        qsort(pids->each, pids->count, sizeof *pids->each, pids_compare);
}

bool pids_sorted_have(const pids_t *pids, pid_t pid)
{
    return pids->count && bsearch(&pid, pids->each, pids->count, sizeof pid, pids_compare);
}
