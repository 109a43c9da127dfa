// SPDX-License-Identifier: GPL-2.0-or-later
// Fills a template in.
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "sdwm/client/common.h"
#include "sdwm/run/input/parts.h"
#include "sdwm/run/input/script.h"

// The command is the same on every slot, so that a log's entry matches it at a resume.
#define SLOT_VARIABLE "${PARALLEL_JOBSLOT}"

static void put_value(const part_t *part, const char *text, script_value_t kind, script_t *script)
{
    char *copy = part->cut == CUT_NAME ? sdwm_need(strdup(text)) : NULL;
    const char *name = strrchr(text, '/') ? strrchr(text, '/') + 1 : text, *ending = strrchr(name, '.');
    if (copy)
        text = dirname(copy);
    else if (part->cut == CUT_FOLDER || part->cut == CUT_FOLDER_AND_ENDING)
        text = name;
    bool cuts_ending = ending && (part->cut == CUT_ENDING || part->cut == CUT_FOLDER_AND_ENDING);
    size_t size = cuts_ending ? (size_t)(ending - text) : strlen(text);
    if (part->is_quoted)
        script_add_value(script, text, size, kind);
    else
        wire_put_raw(&script->text, text, size);
    free(copy);
}

static void put_values(const part_t *part, const values_t *values, script_t *script)
{
    size_t index = part->column < 0 ? values->count + part->column : (size_t)part->column - 1;
    if (part->column != 0 && index < values->count)
        put_value(part, values->each[index], SCRIPT_ONLY_VALUE, script);
    script_value_t first = values->count > 1 ? SCRIPT_FIRST_VALUE : SCRIPT_ONLY_VALUE;
    for (size_t i = 0; part->column == 0 && i < values->count; i++) {
        wire_put_raw(&script->text, " ", i > 0);
        put_value(part, values->each[i], i > 0 ? SCRIPT_FURTHER_VALUE : first, script);
    }
}

typedef struct {
    const template_t *template;
    const values_t *values;
    uint64_t number;
    size_t max_bytes;
    script_t script;
} filling_t;

static bool has_room(const filling_t *filling)
{
    return filling->script.text.size + filling->script.value_bytes <= filling->max_bytes;
}

// `all` are the values that {} stands for.
static void put_part(filling_t *filling, const part_t *part, const values_t *all)
{
    char digits[24];
    wire_writer_t *text = &filling->script.text;
    const char *slot = quoting_is_single(&part->context) ? "'" SLOT_VARIABLE "'" : SLOT_VARIABLE;
    if (part->kind == PART_TEXT)
        wire_put_raw(text, part->text, part->size);
    else if (part->kind == PART_NUMBER)
        wire_put_raw(text, digits, sprintf(digits, "%" PRIu64, filling->number));
    else if (part->kind == PART_SLOT)
        wire_put_raw(text, slot, strlen(slot));
    else
        put_values(part, part->column ? filling->values : all, &filling->script);
}

// No span begins or ends within a replacement string.
static void put_span(filling_t *filling, span_t span, const values_t *all)
{
    const template_t *template = filling->template;
    for (size_t i = 0; i < template->count && has_room(filling); i++) {
        part_t part = template->parts[i];
        size_t offset = part.text - template->text;
        size_t start = MAX(offset, span.start), end = MIN(offset + part.size, span.end);
        if (start >= end)
            continue;
        part.text = template->text + start;
        part.size = end - start;
        put_part(filling, &part, all);
    }
}

static void put_with_repeats(filling_t *filling)
{
    const values_t *values = filling->values;
    const span_t *words = (const span_t *)filling->template->repeated.data;
    size_t done = 0;
    for (size_t w = 0; w < filling->template->repeated.size / sizeof *words; done = words[w++].end) {
        put_span(filling, (span_t){done, words[w].start}, values);
        for (size_t i = 0; i < values->count && has_room(filling); i++) {
            wire_put_raw(&filling->script.text, " ", i > 0);
            put_span(filling, words[w], &(values_t){&values->each[i], 1, 1});
        }
    }
    put_span(filling, (span_t){done, SIZE_MAX}, values);
}

bool template_fill(const template_t *template, const values_t *values, uint64_t number, size_t max_bytes,
                   wire_writer_t *out)
{
    filling_t filling = {template, values, number, .max_bytes = max_bytes};
    if (template->repeated.size > 0 && values->count > 1)
        put_with_repeats(&filling);
    else
        for (size_t i = 0; i < template->count && has_room(&filling); i++)
            put_part(&filling, &template->parts[i], values);
    return script_finish(&filling.script, max_bytes, out);
}

size_t template_lead_bytes(const template_t *template, const values_t *values)
{
    if (template_is_plain(template) || template->parts[0].size > 0 || template->parts[1].kind != PART_VALUE)
        return 0;
    const part_t *part = &template->parts[1];
    script_t script = {0};
    put_values(part, part->column ? values : &(values_t){values->each, MIN(values->count, 1), 1}, &script);
    size_t size = script.text.size;
    wire_writer_free(&script.text);
    return size;
}
