// SPDX-License-Identifier: MIT
// Tells text from what could drive a terminal or spoil a UTF-8 document, whatever the locale.
#ifndef DWM_COMMON_PRINTABLE_H
#define DWM_COMMON_PRINTABLE_H

#include <stdbool.h>
#include <stddef.h>

// The bytes of the character that starts `text`; 0 for a control character, broken UTF-8 or the end.
static inline size_t wire_printable_length(const char *text)
{
    unsigned lead = (unsigned char)*text;
    if (lead < 0xc2 || lead > 0xf4)
        return lead >= ' ' && lead < 0x7f;
    size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    unsigned code = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    // Lower codes have a shorter form, or are the second set of control characters.
    unsigned least = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
    // These break a line, or turn its direction.
    bool steers = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return !steers && code >= least && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length : 0;
}

// Turns each byte that is not part of a printable character into '?'.
static inline void wire_make_printable(char *text)
{
    while (*text) {
        size_t length = wire_printable_length(text);
        if (!length)
            *text++ = '?';
        text += length;
    }
}

#endif
