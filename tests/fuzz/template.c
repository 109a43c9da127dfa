// SPDX-License-Identifier: GPL-2.0-or-later
// The first line is a template for sdwm run, and the rest an argument. wordexp stands for the shell.
#include "sdwm/run/input/template.h"

#include <wordexp.h>

#include "fuzz.h"
#include "sdwm/client/common.h"
#include "sdwm/run/worker/words.h"

static const values_t NAMES = {(const char *[]){"name", "Size"}, 2, 2};

// Returns text to free(), or NULL if it is refused. Frees the template.
static char *fill(template_t *template, const char *argument)
{
    wire_writer_t text = {0};
    bool is_safe = template_fill(template, &(values_t){&argument, 1, 1}, 7, 1 << 24, &text);
    template_free(template);
    if (is_safe)
        return sdwm_text(&text);
    wire_writer_free(&text);
    return NULL;
}

// Whether the shell runs it or the worker splits it, the argument arrives as it was.
static void check_argument_stays_text(const char *argument)
{
    // The letters keep wordexp from making a word of empty quotes.
    char *command = fill(template_command("x a{} \"b{1}\" 'c{name}'", "{}", &NAMES), argument);
    wordexp_t shell;
    fuzz_assert(command && wordexp(command, &shell, WRDE_NOCMD) == 0 && shell.we_wordc == 4);
    for (size_t i = 1; i < shell.we_wordc; i++)
        fuzz_assert(!strcmp(shell.we_wordv[i] + 1, argument));
    wordfree(&shell);
    free(command);
    command = fill(template_command("x", "{}", &NAMES), argument);
    char **words = words_split(command);
    fuzz_assert(words ? !strcmp(words[1], argument) && !words[2] : strchr(argument, '\'') != NULL);
    free((void *)words);
    free(command);
}

// What the first shell hands to the second is split again.
static void check_argument_stays_text_in_a_script(const char *argument)
{
    char *command = fill(template_command("sh -c \"x a{} 'b{}' \"'\"c{}\"'", "{}", &NAMES), argument);
    wordexp_t first, second;
    fuzz_assert(command && wordexp(command, &first, WRDE_NOCMD) == 0 && first.we_wordc == 3);
    fuzz_assert(wordexp(first.we_wordv[2], &second, WRDE_NOCMD) == 0 && second.we_wordc == 4);
    for (size_t i = 1; i < second.we_wordc; i++)
        fuzz_assert(!strcmp(second.we_wordv[i] + 1, argument));
    wordfree(&first);
    wordfree(&second);
    free(command);
}

static void check_template(const char *text, const char *argument)
{
    char *plain = fill(template_command(text, "{}", &NAMES), "a/b.c");
    fuzz_assert(strchr(text, '{') ||
                (plain && !strncmp(plain, text, strlen(text)) && strstr(plain, "a/b.c")));
    free(plain);
    free(fill(template_command(text, "{}", &NAMES), argument));
    char *tag = strstr(text, "{%}") ? NULL : fill(template_tag(text, "{}", &NAMES), argument);
    fuzz_assert(strpbrk(text, "{\\") || (tag && !strcmp(tag, text)));
    free(tag);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size), *argument = text;
    strsep(&argument, "\n");
    check_argument_stays_text(argument ?: "");
    check_argument_stays_text_in_a_script(argument ?: "");
    // Perl expressions end the program.
    if (!strstr(text, "{="))
        check_template(text, argument ?: "");
    free(text);
    return 0;
}
