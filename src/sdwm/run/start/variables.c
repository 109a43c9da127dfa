// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/start/variables.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sdwm/client/common.h"

bool variables_match(const char *name, const char *patterns)
{
    size_t name_size = strcspn(name, "=");
    for (size_t size; (size = strcspn(patterns, " ")); patterns += size + (patterns[size] == ' '))
        if (patterns[size - 1] == '*' ? !strncmp(name, patterns, size - 1)
                                      : size == name_size && !strncmp(name, patterns, size))
            return true;
    return false;
}

bool variables_is_launchers(const char *name)
{
    // Some sites' prologs name a node's scratch folder in Slurm's style.
    return variables_match(name, "SLURM_* SLURMD_* SRUN_* SQUEUE_* PMI_* PMIX_* OMPI_MCA_orte_* DWM_*") &&
           !variables_match(name, "SLURM_TMP* SLURM_SCRATCH* SLURM_JOB_TMP* SLURM_JOB_SCRATCH*");
}

char *variables_value(const char *entry)
{
    char *end = strchrnul(entry, '=');
    return *end ? end + 1 : end;
}

static char *const *place_of(char *const *list, const char *name)
{
    size_t size = strcspn(name, "=");
    for (; list && *list; list++)
        if (!strncmp(*list, name, size) && (*list)[size] == '=')
            return list;
    return NULL;
}

char *variables_find(char *const *list, const char *name)
{
    char *const *place = place_of(list, name);
    return place ? *place : NULL;
}

void variables_add(char ***list, char *entry)
{
    size_t count = 0;
    while (*list && (*list)[count])
        count++;
    *list = sdwm_need(reallocarray(*list, count + 2, sizeof **list));
    (*list)[count] = entry;
    (*list)[count + 1] = NULL;
}

void variables_put(char ***list, char *entry)
{
    char *const *place = place_of(*list, entry);
    if (place)
        (*list)[place - *list] = entry;
    else
        variables_add(list, entry);
}

static char **printed;

void variables_print(char ***list, const char *format, ...)
{
    char *entry;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&entry, format, arguments) < 0)
        sdwm_die("out of memory");
    va_end(arguments);
    variables_put(list, entry);
    variables_add(&printed, entry);
}

void variables_free_printed(void)
{
    for (char **entry = printed; entry && *entry; entry++)
        free(*entry);
    free(printed);
    printed = NULL;
}

void variables_remove(char **list, const char *patterns)
{
    if (!list)
        return;
    char **kept = list;
    for (; *list; list++)
        if (!variables_match(*list, patterns))
            *kept++ = *list;
    *kept = NULL;
}
