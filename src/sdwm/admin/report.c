// SPDX-License-Identifier: GPL-2.0-or-later
// sdwm report: renders a saved report.
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "report/load.h"
#include "sdwm/admin/admin.h"

static int complain(const char *name, const char *cause)
{
    fputs("sdwm: ", stderr);
    report_put_text(name, stderr);
    report_print_line(": ", cause, stderr);
    return EXIT_FAILURE;
}

// Stops soon after the limit, which report_load then names. Returns false, with errno, on failure.
static bool read_all(const char *path, wire_writer_t *json)
{
    FILE *file = strcmp(path, "-") != 0 ? fopen(path, "re") : stdin;
    if (!file)
        return false;
    char block[BUFSIZ];
    for (size_t size;
         !json->failed && json->size <= REPORT_MAX_BYTES && (size = fread(block, 1, sizeof block, file));)
        wire_put_raw(json, block, size);
    int error = json->failed ? ENOMEM : ferror(file) ? errno : 0;
    fclose(file);
    errno = error;
    return !error;
}

static bool is_same_file(const char *input, const char *output)
{
    struct stat in, out;
    return strcmp(output, "-") != 0 && stat(strcmp(input, "-") != 0 ? input : "/dev/stdin", &in) == 0 &&
           stat(output, &out) == 0 && S_ISREG(in.st_mode) && in.st_dev == out.st_dev &&
           in.st_ino == out.st_ino;
}

static int render(const report_t *report, report_format_f *format, const char *path)
{
    // main tells of an error on standard output.
    if (strcmp(path, "-") == 0)
        return format(report, stdout) || ferror(stdout) ? EXIT_SUCCESS
                                                        : complain("the report", strerror(errno));
    FILE *file = fopen(path, "we");
    bool written = file && format(report, file);
    return file && fclose(file) == 0 && written ? EXIT_SUCCESS : complain(path, strerror(errno));
}

int sdwm_report(int argc, char **argv)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    report_format_f *format = NULL;
    const char *output = "-";
    for (int option; (option = getopt_long(argc, argv, "ho:", options, NULL)) != -1;) {
        if (option == 'o')
            output = optarg;
        else if (option != 'f')
            return sdwm_print_help(REPORT_HELP, option == 'h');
        else if (!(format = report_format_named(optarg)))
            return admin_refuse("--format is text, json or html, not ", optarg);
    }
    if (!sdwm_has_operands(argc, argv, 1))
        return sdwm_print_help(REPORT_HELP, false);

    const char *path = argv[optind], *name = strcmp(path, "-") != 0 ? path : "standard input";
    wire_writer_t json = {0};
    report_loaded_t loaded = {0};
    int status;
    if (is_same_file(path, output))
        status = complain(output, "it is the saved report itself; name another file");
    else if (!read_all(path, &json))
        status = complain(name, strerror(errno));
    else if (!report_load(&loaded, json.size ? (char *)json.data : "", json.size))
        status = complain(name, loaded.error);
    else
        status = render(&loaded.report, format ? format : report_format_of(output), output);
    report_unload(&loaded);
    wire_writer_free(&json);
    return status;
}
