// SPDX-License-Identifier: GPL-2.0-or-later
// Runs a target without libFuzzer: on its seeds, and then on mutations of them that DWM_TEST_SEED decides.
// The input that fails is left beside the program, as NAME.input.
#include "../unit/unit.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "fuzz.h"

enum {
    MUTANTS = 1500,
    MAX_EDITS = 4,
    MAX_BYTES = 8192,
    HANG_S = 120,
};

typedef struct {
    size_t size;
    uint8_t data[MAX_BYTES];
} input_t;

static input_t *seeds;
static size_t seed_count;
static unsigned short dice[3];
static char witness_path[PATH_MAX + 8];
static int witness;
static FILE *nowhere;

static size_t below(size_t limit)
{
    return limit ? nrand48(dice) % limit : 0;
}

static void insert(input_t *input, size_t at, const void *data, size_t size)
{
    size = size < MAX_BYTES - input->size ? size : MAX_BYTES - input->size;
    memmove(input->data + at + size, input->data + at, input->size - at);
    memcpy(input->data + at, data, size);
    input->size += size;
}

static void edit(input_t *input)
{
    static const char SIGNS[] = "\0\1\x7f\x80\xff\n\r\t \"'\\#$%,-./0129:=[]{|}";
    static const char *const WORDS[] = {"4294967296", "18446744073709551616", "1e999",       "nan",
                                        "-1",         "\xff\xff\xff\xff",     "\xef\xbb\xbf"};
    const input_t *other = &seeds[below(seed_count)];
    const char *word = WORDS[below(sizeof WORDS / sizeof *WORDS)];
    size_t at = below(input->size), from = below(other->size), cut = below(1 + below(input->size - at + 1));
    switch (below(6)) {
    case 0:
        input->data[at] ^= 1 << below(8);
        break;
    case 1:
        input->data[at] = SIGNS[below(sizeof SIGNS - 1)];
        break;
    case 2:
        insert(input, at, word, strlen(word));
        break;
    case 3:
        insert(input, at, other->data + from, below(other->size - from + 1));
        break;
    case 4:
        memmove(input->data + at, input->data + at + cut, input->size - at - cut);
        input->size -= cut;
        break;
    default:
        input->size = below(4) ? input->size : at;
    }
}

// The copy has no room to spare, so that the sanitizers see a read past its end.
static void run(const input_t *input)
{
    assert_int_equal(pwrite(witness, input->data, input->size, 0), input->size);
    assert_int_equal(ftruncate(witness, input->size), 0);
    uint8_t *copy = malloc(input->size ?: 1);
    FILE *out = stdout, *errors = stderr;
    stdout = stderr = nowhere;
    LLVMFuzzerTestOneInput(memcpy(copy, input->data, input->size), input->size);
    stdout = out;
    stderr = errors;
    free(copy);
}

static void the_properties_hold_for_the_seeds_and_their_mutations(void **state)
{
    for (size_t i = 0; i < seed_count; i++)
        run(&seeds[i]);
    for (size_t i = 0; i < MUTANTS; i++) {
        input_t input = seeds[below(seed_count)];
        for (size_t edits = 1 + below(MAX_EDITS); edits > 0; edits--)
            edit(&input);
        run(&input);
    }
    unlink(witness_path);
}

static int is_seed(const struct dirent *entry)
{
    return *entry->d_name != '.';
}

static int set_up(void **state)
{
    char path[PATH_MAX];
    struct dirent **names;
    snprintf(path, sizeof path, FUZZ_SEEDS "/%s", program_invocation_short_name);
    int count = chdir(path) == 0 ? scandir(".", &names, is_seed, alphasort) : 0;
    if (count <= 0) {
        print_error("%s has no seeds\n", path);
        return 1;
    }
    seeds = calloc(count, sizeof *seeds);
    for (; seed_count < (size_t)count; free(names[seed_count++])) {
        FILE *file = fopen(names[seed_count]->d_name, "re");
        assert_non_null(file);
        seeds[seed_count].size = fread(seeds[seed_count].data, 1, MAX_BYTES, file);
        assert_true(feof(file));
        fclose(file);
    }
    free((void *)names);
    dice[1] = strtoul(getenv("DWM_TEST_SEED") ?: "1", NULL, 10);
    snprintf(witness_path, sizeof witness_path, "%s.input", realpath("/proc/self/exe", path));
    witness = open(witness_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    nowhere = fopen("/dev/null", "we");
    return witness < 0 || !nowhere || chdir("/") != 0;
}

int main(void)
{
    alarm(HANG_S);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_properties_hold_for_the_seeds_and_their_mutations),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
