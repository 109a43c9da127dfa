// SPDX-License-Identifier: GPL-2.0-or-later
#include "inner.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>

inner_t inner;
static void *library;

// Slurm looks entry points up after init, and the loader then asks these functions for their addresses. So
// the calls cost nothing, and their signatures, which change with Slurm's version, are not restated here.
typedef void entry_f(void);
#define FORWARD(name)                                                                                        \
    __attribute__((used)) static entry_f *find_##name(void)                                                  \
    {                                                                                                        \
        return library ? (entry_f *)dlsym(library, "select_p_" #name) : NULL;                                \
    }                                                                                                        \
    entry_f select_p_##name __attribute__((ifunc("find_" #name)));
FORWARDED(FORWARD)

static void *open_in(const char *folder, int length, const char *our_name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/select_cons_tres.so", length, folder);
    // Loaded as a dependency, it would call our entry points in place of its own.
    void *found = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!found)
        return NULL;
    const char *name = dlsym(found, "plugin_name");
    const uint32_t *version = dlsym(found, "plugin_version");
    if (name && strcmp(name, our_name) != 0 && version && *version == SLURM_VERSION_NUMBER)
        return found;
    dlclose(found);
    return NULL;
}

bool inner_open(const char *our_name)
{
    for (const char *folder = slurm_conf.plugindir; !library && folder && *folder;) {
        size_t length = strcspn(folder, ":");
        library = open_in(folder, length, our_name);
        folder += length + (folder[length] == ':');
    }
    if (!library) {
        slurm_error("dwm: PluginDir must also list the folder of Slurm's own select_cons_tres.so");
        return false;
    }
#define FIND(name) (inner.name = (__typeof__(inner.name))dlsym(library, "select_p_" #name))
    int (*start)(void) = (int (*)(void))dlsym(library, "init");
    if (FIND(node_init) && FIND(reconfigure) && FIND(job_test) && FIND(job_begin) &&
        FIND(select_nodeinfo_set) && FIND(job_fini) && FIND(job_expand) && FIND(job_resized) &&
        FIND(job_suspend) && FIND(job_resume) && (FIND(job_mem_reduce) || !HAS_JOB_MEM_REDUCE) && start &&
        start() == SLURM_SUCCESS)
        return true;
    slurm_error("dwm: cannot start Slurm's own select_cons_tres.so");
    dlclose(library);
    library = NULL;
    return false;
}

void inner_close(void)
{
    if (!library)
        return;
    entry_f *stop = (entry_f *)dlsym(library, "fini");
    if (stop)
        stop();
    dlclose(library);
    library = NULL;
}
