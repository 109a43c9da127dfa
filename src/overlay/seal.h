// SPDX-License-Identifier: GPL-2.0-or-later
// Encrypts and authenticates one link's bytes, with ChaCha20-Poly1305. They travel in records, each a frame
// of its own. Each direction has its own key and counts its records, so none can be dropped, repeated, moved
// or sent back.
#ifndef DWM_OVERLAY_SEAL_H
#define DWM_OVERLAY_SEAL_H

#include <sodium.h>
#include <sys/uio.h>

#include "common/frame.h"

enum {
    SEAL_PLAIN_BYTES = (64 << 10) + 64, // in one record; a broadcast's packet fits, with its headers
    SEAL_BODY_BYTES = SEAL_PLAIN_BYTES + crypto_aead_chacha20poly1305_ietf_ABYTES,
    SEAL_RECORD_BYTES = FRAME_HEADER_BYTES + SEAL_BODY_BYTES,
};

typedef struct {
    uint8_t key[crypto_aead_chacha20poly1305_ietf_KEYBYTES];
    uint64_t records;
} seal_way_t;

typedef struct {
    seal_way_t in, out;
} seal_t;

// Makes a record of as much of the parts as fits. Returns its size, and adds what it has taken to `*taken`.
size_t seal_close(seal_t *seal, const struct iovec *parts, size_t count, uint8_t record[SEAL_RECORD_BYTES],
                  size_t *taken);
// For the start of a record. Its type is a checksum of its size: the tag comes last, and with a size that
// has grown on its way, the reader would wait for bytes that may never come.
bool seal_has_bad_header(wire_reader_t bytes);
// `plain` has room for the record's body. Returns false if that is not the next one that the peer has made.
bool seal_open(seal_t *seal, const frame_t *record, uint8_t *plain, size_t *size);

#endif
