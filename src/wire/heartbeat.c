// SPDX-License-Identifier: MIT
#include "wire/heartbeat.h"

#include <endian.h>
#include <sodium.h>
#include <string.h>

enum {
    MAGIC = 0x44574d41, // "DWMA"
    MAC_BYTES = crypto_generichash_BYTES,
};
static const char PURPOSE[] = "node report";

_Static_assert(WIRE_KEY_BYTES == crypto_kx_PUBLICKEYBYTES, "a public key takes the place of a key");

wire_key_pair_t wire_key_pair_create(void)
{
    wire_key_pair_t pair;
    crypto_kx_keypair(pair.public_key, pair.secret_key);
    return pair;
}

uint64_t wire_hash(uint64_t seed, const char *text)
{
    uint64_t key[2] = {htole64(seed)}, hash;
    crypto_shorthash_siphash24((uint8_t *)&hash, (const uint8_t *)(text ? text : ""), text ? strlen(text) : 0,
                               (const uint8_t *)key);
    return le64toh(hash);
}

static bool has_public_key(const wire_heartbeat_t *message)
{
    return !sodium_is_zero(message->public_key, sizeof message->public_key);
}

static void get_array(wire_reader_t *reader, uint8_t *array, size_t size)
{
    const void *data = wire_get_raw(reader, size);
    if (data)
        memcpy(array, data, size);
}

static void put_figures(wire_writer_t *writer, const wire_heartbeat_t *message)
{
    (message->version == 1 ? wire_put_status_1 : wire_put_status)(writer, &message->status);
    if (wire_gpus_exist(&message->gpus))
        wire_put_gpus(writer, &message->gpus);
}

static void get_figures(wire_reader_t *reader, size_t later_bytes, wire_heartbeat_t *message)
{
    message->status = message->version == 1 ? wire_get_status_1(reader) : wire_get_status(reader);
    if (reader->left > later_bytes)
        wire_get_gpus(reader, &message->gpus);
}

void wire_heartbeat_encode(const wire_heartbeat_t *message, wire_writer_t *writer)
{
    wire_put_u32(writer, MAGIC);
    wire_put_u8(writer, message->version ? message->version : WIRE_HEARTBEAT_VERSION);
    wire_put_u8(writer, message->type);
    wire_put_u64(writer, message->token);
    wire_put_string(writer, message->node);
    if (message->type != WIRE_REPORT) {
        wire_put_raw(writer, message->cookie, sizeof message->cookie);
        wire_put_string(writer, message->credential);
        if (has_public_key(message))
            wire_put_raw(writer, message->public_key, sizeof message->public_key);
        return;
    }
    wire_put_u64(writer, message->counter);
    put_figures(writer, message);
    uint8_t mac[MAC_BYTES];
    crypto_generichash(mac, sizeof mac, writer->data, writer->size, message->key, sizeof message->key);
    wire_put_raw(writer, mac, sizeof mac);
}

bool wire_heartbeat_decode(const void *data, size_t size, wire_heartbeat_t *message)
{
    wire_reader_t reader = wire_reader(data, size);
    *message = (wire_heartbeat_t){0};
    message->version = wire_get_u32(&reader) == MAGIC ? wire_get_u8(&reader) : 0;
    message->type = wire_get_u8(&reader);
    message->token = wire_get_u64(&reader);
    message->node = wire_get_string(&reader);
    if (message->type == WIRE_REPORT) {
        message->counter = wire_get_u64(&reader);
        get_figures(&reader, MAC_BYTES, message);
        wire_get_raw(&reader, MAC_BYTES);
    } else {
        get_array(&reader, message->cookie, sizeof message->cookie);
        message->credential = wire_get_string(&reader);
        if (message->type == WIRE_CHALLENGE && reader.left) {
            get_array(&reader, message->public_key, sizeof message->public_key);
            reader.failed |= !has_public_key(message);
        }
    }
    return wire_heartbeat_is_spoken(message->version) && message->type >= WIRE_REPORT &&
           message->type <= WIRE_HELLO && !reader.failed && reader.left == 0;
}

bool wire_heartbeat_is_authentic(const void *data, size_t size, const uint8_t key[WIRE_KEY_BYTES])
{
    uint8_t mac[MAC_BYTES];
    if (size < sizeof mac)
        return false;
    crypto_generichash(mac, sizeof mac, data, size - sizeof mac, key, WIRE_KEY_BYTES);
    return sodium_memcmp(mac, (const uint8_t *)data + size - sizeof mac, sizeof mac) == 0;
}

// A forged challenge gains nothing: the controller derives its key from its own pair, not from the forger's.
char *wire_heartbeat_sign(wire_heartbeat_t *hello, const wire_heartbeat_t *challenge, const wire_auth_t *auth,
                          const wire_key_pair_t *own, const char **error)
{
    uint8_t unused[WIRE_KEY_BYTES];
    if (auth->uses_tokens && crypto_kx_client_session_keys(unused, hello->key, own->public_key,
                                                           own->secret_key, challenge->public_key) != 0) {
        *error = "The controller has another AuthType";
        return NULL;
    }
    memcpy(hello->cookie, challenge->cookie, sizeof hello->cookie);
    wire_writer_t body = {0};
    wire_put_string(&body, hello->node);
    wire_put_raw(&body, hello->cookie, sizeof hello->cookie);
    wire_put_raw(&body, auth->uses_tokens ? own->public_key : hello->key, WIRE_KEY_BYTES);
    wire_put_u64(&body, hello->counter);
    put_figures(&body, hello);
    char *credential = wire_auth_make(auth, PURPOSE, &body, error);
    wire_writer_free(&body);
    return credential;
}

bool wire_heartbeat_verify(wire_heartbeat_t *hello, const wire_auth_t *auth, const wire_key_pair_t *own,
                           unsigned *signer, const char **error)
{
    wire_writer_t body = {0};
    bool valid = wire_auth_check(auth, PURPOSE, hello->credential, signer, &body, error);
    if (valid) {
        wire_reader_t reader = wire_reader(body.data, body.size);
        uint8_t cookie[WIRE_COOKIE_BYTES] = {0}, unused[WIRE_KEY_BYTES];
        valid = strcmp(wire_get_string(&reader), hello->node) == 0;
        get_array(&reader, cookie, sizeof cookie);
        get_array(&reader, auth->uses_tokens ? hello->public_key : hello->key, WIRE_KEY_BYTES);
        hello->counter = wire_get_u64(&reader);
        get_figures(&reader, 0, hello);
        valid &= !reader.failed && memcmp(cookie, hello->cookie, sizeof cookie) == 0;
        if (valid && auth->uses_tokens)
            valid = crypto_kx_server_session_keys(hello->key, unused, own->public_key, own->secret_key,
                                                  hello->public_key) == 0;
        *error = "Credential is for another node or challenge";
    }
    wire_writer_free(&body);
    return valid;
}
