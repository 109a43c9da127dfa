// SPDX-License-Identifier: GPL-2.0-or-later
#include "conf/site.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "conf/lines.h"

// Every supported libslurm exports these, though slurm.h does not declare them. The first also knows where
// a configless client keeps its files.
extern char *slurm_get_extra_conf_path(const char *name);
extern char *slurm_conf_get_nodename(const char *host);
extern char *slurm_conf_get_aliased_nodename(void);
extern void slurm_xfree(void **pointer);

// From 23.11 it also exports this, which asks this host's slurmd, sackd or slurmctld for a token.
// Before 25.05 it does not read the last argument.
__attribute__((weak)) extern char *sack_create(uid_t recipient, void *data, int size, char *cluster);

void site_file_path(const char *name, char path[PATH_MAX])
{
    char *found = slurm_get_extra_conf_path(name);
    snprintf(path, PATH_MAX, "%s", found);
    slurm_xfree((void **)&found);
}

void site_slurm_conf_path(char path[PATH_MAX])
{
    const char *chosen = getenv("SLURM_CONF");
    if (chosen)
        snprintf(path, PATH_MAX, "%s", chosen);
    else
        site_file_path("slurm.conf", path);
}

void site_plugstack_path(char path[PATH_MAX])
{
    if (slurm_conf.plugstack)
        snprintf(path, PATH_MAX, "%s", slurm_conf.plugstack);
    else
        site_file_path("plugstack.conf", path);
}

// SLURM_JWT in the environment makes libslurm overwrite AuthType. CredType then still tells what the daemons
// use.
static const char *auth_type(void)
{
    const char *type = slurm_conf.authtype;
    if (type && strstr(type, "jwt"))
        type = slurm_conf.cred_type;
    return type ? type : "auth/munge";
}

bool conf_site_uses_munge(void)
{
    return strstr(auth_type(), "munge");
}

void site_munge_socket(char path[PATH_MAX])
{
    const char *info = slurm_conf.authinfo ? slurm_conf.authinfo : "";
    const char *value = strstr(info, "socket=");
    // An AuthInfo without any key is the socket itself.
    value = value ? value + strlen("socket=") : strchr(info, '=') || *info != '/' ? "" : info;
    snprintf(path, PATH_MAX, "%.*s", (int)strcspn(value, ","), value);
}

static char *make_token(uid_t recipient, const wire_writer_t *payload)
{
    char *token =
        sack_create ? sack_create(recipient, payload->data, payload->size, slurm_conf.cluster_name) : NULL;
    char *copy = token && *token ? strdup(token) : NULL;
    slurm_xfree((void **)&token);
    return copy;
}

wire_auth_t site_auth(void)
{
    wire_auth_t auth = {.controller_user = slurm_conf.slurm_user_id,
                        .uses_tokens = strstr(auth_type(), "slurm"),
                        .make_token = make_token};
    site_munge_socket(auth.munge_socket);
    return auth;
}

static void short_host_name(char name[HOST_NAME_MAX + 1])
{
    gethostname(name, HOST_NAME_MAX + 1);
    name[strcspn(name, ".")] = '\0';
}

bool site_node_name(char name[HOST_NAME_MAX + 1])
{
    short_host_name(name);
    char *found = slurm_conf_get_nodename(name);
    if (!found)
        found = slurm_conf_get_aliased_nodename();
    if (!found)
        found = slurm_conf_get_nodename("localhost");
    if (!found)
        return false;
    snprintf(name, HOST_NAME_MAX + 1, "%s", found);
    slurm_xfree((void **)&found);
    return true;
}

void site_spool_dir(const char *node, char path[PATH_MAX])
{
    char host[HOST_NAME_MAX + 1] = "";
    short_host_name(host);
    size_t length = 0;
    *path = '\0';
    for (const char *next = slurm_conf.slurmd_spooldir; *next && length < PATH_MAX; next++) {
        if (next[0] == '%' && (next[1] == 'n' || next[1] == 'h'))
            length += snprintf(path + length, PATH_MAX - length, "%s", *++next == 'n' ? node : host);
        else
            length += snprintf(path + length, PATH_MAX - length, "%c", *next);
    }
}

char *site_plugstack_arguments(char *line, const char **plugin)
{
    char *rest;
    *plugin = strtok_r(line, " \t", &rest) ? strtok_r(NULL, " \t", &rest) : NULL;
    return *plugin && !strcmp(basename(*plugin), "spank_dwm.so") ? rest : NULL;
}

static void take_plugstack_line(void *conf, char *line, const char *path, unsigned number)
{
    const char *plugin;
    char *arguments = site_plugstack_arguments(line, &plugin);
    if (arguments)
        conf_read_line(conf, arguments, path, number);
}

void conf_read_plugstack(conf_t *conf)
{
    char path[PATH_MAX];
    site_plugstack_path(path);
    conf_each_line(path, NULL, take_plugstack_line, conf);
}

void conf_load(conf_t *conf, conf_complain_f *complain)
{
    char path[PATH_MAX];
    conf_init(conf, complain);
    site_file_path("dwm.conf", path);
    conf_read_file(conf, path);
    conf_read_plugstack(conf);
    conf_index(conf);
}
