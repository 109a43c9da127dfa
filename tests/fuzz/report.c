// SPDX-License-Identifier: MIT
// Reads any bytes as a saved report, and renders what it accepts in every format.
#include <stdint.h>
#include <stdlib.h>

#include "report/load.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    report_loaded_t loaded;
    if (report_load(&loaded, size ? (const char *)data : "", size)) {
        char *text = NULL;
        size_t length;
        FILE *out = open_memstream(&text, &length);
        if (!out || !report_print(&loaded.report, out) || !report_print_json(&loaded.report, out) ||
            !report_print_html(&loaded.report, out))
            abort();
        fclose(out);
        free(text);
    }
    report_unload(&loaded);
    return 0;
}
