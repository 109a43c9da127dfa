// SPDX-License-Identifier: GPL-2.0-or-later
#include "sdwm/run/input/shells.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

static const char SHELLS[] = "sh ash bash rbash dash ksh lksh mksh oksh pdksh posh yash zsh";
static const char SHELLS_UNLIKE_SH[] = "csh tcsh fish";
// The word after one of these starts a command.
static const char KEYWORDS[] = "! { do elif else if then until while";
// These run the command that follows their options.
static const char WRAPPERS[] = "builtin chrt command env exec flock ionice mpiexec mpirun nice nohup numactl "
                               "setsid srun sshpass stdbuf sudo taskset time timeout xargs";
// These run none of their words, even one that names a shell or ssh.
static const char TEXT_TOOLS[] = "echo printf grep egrep fgrep zgrep pgrep rg rsync";

// A program that is no shell itself, but hands one a script.
typedef struct {
    const char *name;
    const char *value_letters; // its short options that take a value
    size_t operands;           // how many may come before the script
    const char *long_option;   // that gives the script, as -c does if `has_c`; NULL if the operands do
    bool has_c, is_built_in;
    size_t script_words, code_words; // if the operands do
} runner_t;

static const runner_t RUNNERS[] = {
    // `eval program {}` is how users of GNU parallel ask for an argument to be read as code.
    {"eval", "", .is_built_in = true, .script_words = SIZE_MAX, .code_words = SIZE_MAX},
    {"trap", "", .is_built_in = true, .script_words = 1},
    {"ssh", "BbcDEeFIiJLlmOoPpQRSWw", .operands = 1, .script_words = SIZE_MAX, .code_words = 1},
    {"flock", "Ew", .operands = 1, .long_option = "--command", .has_c = true},
    {"runuser", "Ggsuw", .operands = SIZE_MAX, .long_option = "--command", .has_c = true},
    {"script", "BEIOTmo", .operands = SIZE_MAX, .long_option = "--command", .has_c = true},
    {"su", "Ggsw", .operands = SIZE_MAX, .long_option = "--command", .has_c = true},
    {"sg", "", .operands = 1, .script_words = 1},
    {"sbatch", "", .operands = SIZE_MAX, .long_option = "--wrap"},
};

static bool is_listed(const char *list, const char *name, size_t size)
{
    for (const char *at = list; *at; at += strcspn(at, " "), at += *at == ' ')
        if (strcspn(at, " ") == size && !memcmp(at, name, size))
            return true;
    return false;
}

// Whatever its folder and its version, as in /bin/ksh93.
static bool names_one_of(const char *list, shell_word_t word)
{
    const char *slash = memrchr(word.text, '/', word.size), *name = slash ? slash + 1 : word.text;
    const char *end = word.text + word.size;
    while (end > name && end[-1] && strchr("0123456789.-", end[-1]))
        end--;
    return is_listed(list, name, end - name);
}

// Such as $SHELL, $BASH or $(which bash).
static bool expands_to_shell(shell_word_t word)
{
    return *word.text == '$' && !strpbrk(word.text, "/.") &&
           (strcasestr(word.text, "shell") ||
            (word.size > 2 && !strcasecmp(word.text + word.size - 2, "sh")));
}

static bool is_assignment(const char *text)
{
    const char *at = text;
    while (isalnum((uint8_t)*at) || *at == '_')
        at++;
    return at > text && *at == '=';
}

static bool is_option(shell_word_t word)
{
    return *word.text == '-';
}

static const runner_t *find_runner(shell_word_t word)
{
    for (size_t i = 0; i < sizeof RUNNERS / sizeof *RUNNERS; i++)
        if (names_one_of(RUNNERS[i].name, word))
            return &RUNNERS[i];
    return NULL;
}

// Whether a word after a wrapper is the wrapper's own, as in timeout 5, sudo -u bob or flock FILE.
static bool belongs_to_wrapper(const shell_word_t *word)
{
    if (is_option(*word) || isdigit((uint8_t)*word->text) || *word->text == '$' || !*word->text)
        return true;
    // The option may as well take no value, so that this word is the program.
    bool may_be_value =
        is_option(word[-1]) && !strchr(word[-1].text, '=') && strcmp(word[-1].text, "--") != 0;
    return (may_be_value || names_one_of("flock", word[-1])) && !find_runner(*word) &&
           !names_one_of(TEXT_TOOLS, *word);
}

// Returns the index of the word that names the program, past assignments and wrappers.
static size_t find_program(const shell_word_t *words, size_t count)
{
    bool is_wrapped = false;
    for (size_t i = 0; i < count; i++) {
        if (names_one_of(WRAPPERS, words[i]))
            is_wrapped = true;
        else if (!(is_wrapped && belongs_to_wrapper(&words[i])) && !is_assignment(words[i].text) &&
                 !is_listed(KEYWORDS, words[i].text, words[i].size))
            return i;
    }
    return count;
}

// The script is the shell's first operand, if -c is among the options before it.
static bool find_in_shell(const shell_word_t *words, size_t count, size_t shell, inner_script_t *script)
{
    bool has_c = false;
    size_t i = shell + 1;
    for (; i < count; i++) {
        const char *text = words[i].text;
        if (is_listed("- --", text, words[i].size)) {
            i++;
            break;
        }
        // Before -c, a variable can only hold more options.
        if (*text != '-' && *text != '+' && (*text != '$' || has_c))
            break;
        bool are_letters = *text != '$' && text[1] != '-';
        has_c |= are_letters ? strchr(text, 'c') != NULL : !strcmp(text, "--command");
        bool takes_value = are_letters ? strpbrk(text, "oO") != NULL
                                       : is_listed("--emulate --init-file --rcfile", text, words[i].size);
        i += takes_value && i + 1 < count && !is_option(words[i + 1]);
    }
    *script = (inner_script_t){i, 1, .is_unlike_sh = names_one_of(SHELLS_UNLIKE_SH, words[shell])};
    return has_c && i < count;
}

// Moves `*at` on to the word that has the option's value, if it takes one. Returns whether that is the
// script.
static bool read_option(const runner_t *runner, const shell_word_t *words, size_t *at, size_t *skipped_bytes)
{
    shell_word_t word = words[*at];
    const char *value = word.text + 1;
    bool is_script;
    if (*value == '-') {
        value += strcspn(value, "=");
        is_script = runner->long_option && is_listed(runner->long_option, word.text, value - word.text);
        if (!is_script)
            return false;
    } else {
        while (*value && !strchr(runner->value_letters, *value) && !(runner->has_c && *value == 'c'))
            value++;
        if (!*value)
            return false;
        is_script = runner->has_c && *value == 'c';
    }
    *skipped_bytes = value - word.text + (*value != '\0');
    if (*skipped_bytes == word.size && *value != '=') {
        *skipped_bytes = 0;
        ++*at;
    }
    return is_script;
}

static bool find_in_runner(const runner_t *runner, const shell_word_t *words, size_t count, size_t program,
                           inner_script_t *script)
{
    size_t operands = 0;
    for (size_t i = program + 1; i < count; i++) {
        *script = (inner_script_t){.count = 1};
        if (is_option(words[i])) {
            if (!read_option(runner, words, &i, &script->skipped_bytes))
                continue;
            script->first = i;
            return i < count;
        }
        if (operands++ < runner->operands)
            continue;
        size_t most = runner->script_words;
        *script = (inner_script_t){i, count - i < most ? count - i : most, .code_words = runner->code_words};
        return most > 0;
    }
    return false;
}

// Only the shell itself can run eval and trap, so after srun or the like they are someone's plain words.
static bool can_run(const runner_t *runner, const shell_word_t *words, size_t at)
{
    for (size_t i = 0; runner->is_built_in && i < at; i++)
        if (!is_assignment(words[i].text) && !names_one_of(KEYWORDS, words[i]) &&
            !names_one_of("builtin command time", words[i]))
            return false;
    return !is_assignment(words[at].text);
}

// A shell counts anywhere, since its -c is proof enough and any program may be a wrapper, as singularity is.
// The others count only up to the program: in `train --mode eval FILE`, eval is a plain word.
bool shells_find_next_script(const shell_word_t *words, size_t count, inner_script_t *script)
{
    size_t program = find_program(words, count);
    if (program < count && names_one_of(TEXT_TOOLS, words[program]))
        return false;
    for (size_t i = script->first + script->count; i < count; i++) {
        const runner_t *runner = i <= program ? find_runner(words[i]) : NULL;
        bool is_shell = names_one_of(SHELLS, words[i]) || names_one_of(SHELLS_UNLIKE_SH, words[i]) ||
                        expands_to_shell(words[i]);
        if (runner ? can_run(runner, words, i) && find_in_runner(runner, words, count, i, script)
                   : is_shell && find_in_shell(words, count, i, script))
            return true;
    }
    return false;
}
