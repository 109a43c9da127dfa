// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/admin/this_node.h"

#include <glob.h>
#include <string.h>

#include "conf/site.h"
#include "wire/status.h"

bool this_node_name(char name[HOST_NAME_MAX + 1])
{
    wire_status_t status;
    bool is_configured = site_node_name(name), has_agent = wire_status_read(name, &status);
    glob_t files = {0};
    glob(WIRE_STATUS_DIR "/*", 0, NULL, &files);
    for (size_t i = 0; !has_agent && i < files.gl_pathc; i++)
        if ((has_agent = wire_status_read(basename(files.gl_pathv[i]), &status)))
            snprintf(name, HOST_NAME_MAX + 1, "%s", basename(files.gl_pathv[i]));
    globfree(&files);
    return has_agent || is_configured;
}
