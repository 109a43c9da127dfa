// SPDX-License-Identifier: GPL-2.0-or-later
#include "overlay/seal.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

typedef struct {
    uint8_t bytes[crypto_aead_chacha20poly1305_ietf_NPUBBYTES];
} nonce_t;

static nonce_t next_nonce(seal_way_t *way)
{
    nonce_t nonce = {0};
    memcpy(nonce.bytes, &(uint64_t){htobe64(way->records++)}, sizeof(uint64_t));
    return nonce;
}

// It differs for any two sizes that differ in one byte.
static uint8_t type_for(uint32_t body_bytes)
{
    return body_bytes ^ body_bytes >> 8 ^ body_bytes >> 16 ^ body_bytes >> 24;
}

bool seal_has_bad_header(wire_reader_t bytes)
{
    return bytes.left >= FRAME_HEADER_BYTES &&
           bytes.data[FRAME_HEADER_BYTES - 1] != type_for(frame_bytes(bytes) - FRAME_HEADER_BYTES);
}

size_t seal_close(seal_t *seal, const struct iovec *parts, size_t count, uint8_t record[SEAL_RECORD_BYTES],
                  size_t *taken)
{
    uint8_t *body = record + FRAME_HEADER_BYTES;
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size_t part = MIN(parts[i].iov_len, SEAL_PLAIN_BYTES - size);
        if (part > 0)
            memcpy(body + size, parts[i].iov_base, part);
        size += part;
    }
    unsigned long long sealed;
    nonce_t nonce = next_nonce(&seal->out);
    crypto_aead_chacha20poly1305_ietf_encrypt(body, &sealed, body, size, NULL, 0, NULL, nonce.bytes,
                                              seal->out.key);
    frame_put_header(record, type_for(sealed), sealed);
    *taken += size;
    return FRAME_HEADER_BYTES + sealed;
}

bool seal_open(seal_t *seal, const frame_t *record, uint8_t *plain, size_t *size)
{
    unsigned long long opened = 0;
    nonce_t nonce = next_nonce(&seal->in);
    bool is_sound =
        record->type == type_for(record->body.left) &&
        crypto_aead_chacha20poly1305_ietf_decrypt(plain, &opened, NULL, record->body.data, record->body.left,
                                                  NULL, 0, nonce.bytes, seal->in.key) == 0;
    *size = opened;
    return is_sound;
}
