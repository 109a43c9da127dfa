// SPDX-License-Identifier: GPL-2.0-or-later
#include "conf/lines.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_FILE_BYTES = 16 << 20,
    MAX_FILES = 256, // bounds Include, loops of it too
};

typedef struct {
    conf_t *conf;
    conf_line_f *take;
    conf_include_f *take_include;
    void *context;
    unsigned files;
} reading_t;

// Returns the text to free(), or NULL with `*cause` set; that stays NULL for a missing file.
static char *read_whole(const char *path, const char **cause)
{
    // O_NONBLOCK and the check for a plain file keep a pipe from blocking a daemon.
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        *cause = errno == ENOENT ? NULL : strerror(errno);
        return NULL;
    }
    struct stat file;
    char *text = NULL;
    if (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size > MAX_FILE_BYTES)
        *cause = "it is not a plain file of at most 16 MiB";
    else if (!(text = calloc(file.st_size + 1, 1)) || read(fd, text, file.st_size) < 0)
        *cause = strerror(errno);
    else if (strlen(text) != (size_t)file.st_size)
        *cause = "it holds NUL bytes; save it as UTF-8";
    close(fd);
    if (!*cause)
        return text;
    free(text);
    return NULL;
}

// Undoes what editors and pasting add: line ends of other systems, byte-order marks and no-break spaces.
static void make_plain(char *text)
{
    char *end = text;
    while (*text) {
        if (!strncmp(text, "\xef\xbb\xbf", 3)) {
            text += 3;
        } else if (!strncmp(text, "\xc2\xa0", 2)) {
            text += 2;
            *end++ = ' ';
        } else if (*text == '\r') {
            text += text[1] == '\n' ? 2 : 1;
            *end++ = '\n';
        } else {
            *end++ = *text++;
        }
    }
    *end = '\0';
}

// Cuts the next line off `*rest`, without its comment and joined with those that continue it.
static char *cut_line(char **rest, unsigned *number)
{
    char *line = *rest, *end = line;
    for (bool more = true; more && *rest;) {
        char *start = end, *part = strsep(rest, "\n");
        ++*number;
        for (; *part && *part != '#'; part++)
            *end++ = part[0] == '\\' && part[1] == '#' ? *++part : *part;
        while (end > start && isspace((unsigned char)end[-1]))
            end--;
        more = end > start && end[-1] == '\\';
        end -= more;
    }
    *end = '\0';
    return line + strspn(line, " \t");
}

static void read_lines(reading_t *reading, const char *path);

// A relative name starts in the folder of `path`, whose own name is no pattern.
static void make_pattern(const char *name, const char *path, char pattern[PATH_MAX])
{
    size_t length = 0;
    for (; *name != '/' && strchr(path, '/') && length < PATH_MAX - 2; path++) {
        if (strchr("*?[\\", *path))
            pattern[length++] = '\\';
        pattern[length++] = *path;
    }
    snprintf(pattern + length, PATH_MAX - length, "%s", name);
}

static void include(reading_t *reading, char *name, const char *path, unsigned number)
{
    size_t length = strlen(name);
    if (length > 1 && *name == '"' && name[length - 1] == '"') {
        name[length - 1] = '\0';
        name++;
    }
    if (!*name) {
        if (reading->conf)
            conf_mistake(reading->conf, path, number, "Include needs a file");
        return;
    }
    char pattern[PATH_MAX];
    make_pattern(name, path, pattern);
    if (reading->take_include)
        reading->take_include(reading->context, pattern);
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) != 0 && !strpbrk(name, "*?") && reading->conf)
        conf_mistake(reading->conf, path, number, "cannot include %.200s: no such file", pattern);
    for (size_t i = 0; i < found.gl_pathc; i++)
        read_lines(reading, found.gl_pathv[i]);
    globfree(&found);
}

static void read_lines(reading_t *reading, const char *path)
{
    const char *cause = ++reading->files > MAX_FILES ? "over 256 files are included; is there a loop?" : NULL;
    char *text = cause ? NULL : read_whole(path, &cause), *rest = text;
    if (cause && reading->conf)
        conf_mistake(reading->conf, path, 0, "ignoring the file: %s", cause);
    if (text)
        make_plain(text);
    for (unsigned last = 0; rest;) {
        unsigned first = last + 1;
        char *line = cut_line(&rest, &last);
        size_t word = strcspn(line, " \t");
        if (word == strlen("include") && !strncasecmp(line, "include", word))
            include(reading, line + word + strspn(line + word, " \t"), path, first);
        else if (*line && reading->take)
            reading->take(reading->context, line, path, first);
    }
    free(text);
}

void conf_each_line(const char *path, conf_t *conf, conf_line_f *take, void *context)
{
    read_lines(&(reading_t){.conf = conf, .take = take, .context = context}, path);
}

void conf_each_include(const char *path, conf_include_f *take, void *context)
{
    read_lines(&(reading_t){.take_include = take, .context = context}, path);
}

static void take_setting(void *conf, char *line, const char *path, unsigned number)
{
    conf_read_line(conf, line, path, number);
}

void conf_read_file(conf_t *conf, const char *path)
{
    conf_each_line(path, conf, take_setting, conf);
}
