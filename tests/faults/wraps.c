// SPDX-License-Identifier: GPL-2.0-or-later
#include "wraps.h"

#include <sodium.h>

#include "common/clock.h"
#include "dice.h"
#include "network.h"
#include "overlay/need.h"
#include "wire/status.h"

enum {
    MOST_DEQUES = 64,
    DEQUE_BYTES = 64 << 10, // as a real one has at first; no work here outgrows it
};

static _Alignas(64) uint8_t deques[MOST_DEQUES][DEQUE_BYTES];
static int deque_count;
static double owner_until_s[NETWORK_MOST_HOSTS];

__typeof__(deque_create) __wrap_deque_create;
__typeof__(deque_close) __wrap_deque_close;
__typeof__(wire_status_read) __wrap_wire_status_read;
__typeof__(crypto_kx_keypair) __wrap_crypto_kx_keypair;
__typeof__(crypto_kx_client_session_keys) __wrap_crypto_kx_client_session_keys;
__typeof__(crypto_kx_server_session_keys) __wrap_crypto_kx_server_session_keys;

void wraps_begin(void)
{
    deque_count = 0;
    memset(owner_until_s, 0, sizeof owner_until_s);
}

// The descriptor is an index, and far above any that this process has open.
deque_t wraps_attach_deque(int descriptor)
{
    return (deque_t){(deque_shared_t *)deques[INT32_MAX - descriptor], DEQUE_BYTES, descriptor};
}

bool __wrap_deque_create(deque_t *deque)
{
    need_room(deque_count < MOST_DEQUES);
    *deque = wraps_attach_deque(INT32_MAX - deque_count++);
    *deque->shared = (deque_shared_t){.size_bytes = DEQUE_BYTES};
    return true;
}

void __wrap_deque_close(deque_t *deque)
{
    deque->shared = NULL;
}

void wraps_bring_owner(uint32_t host, double until_s)
{
    owner_until_s[host] = until_s;
}

bool wraps_has_owner(uint32_t host)
{
    return clock_now_s() < owner_until_s[host];
}

bool __wrap_wire_status_read(const char *node, wire_status_t *status)
{
    *status = wire_status_unknown();
    if (wraps_has_owner(process_host(process_current())))
        status->owner = WIRE_OWNER_BUSY;
    return false;
}

// X25519 would take most of a schedule's time. Each direction's key is here its sender's public key. The
// proofs and the sealing are real.
int __wrap_crypto_kx_keypair(uint8_t public_key[crypto_kx_PUBLICKEYBYTES],
                             uint8_t private_key[crypto_kx_SECRETKEYBYTES])
{
    for (size_t at = 0; at < crypto_kx_PUBLICKEYBYTES; at += sizeof(uint64_t))
        memcpy(public_key + at, &(uint64_t){dice_bits()}, sizeof(uint64_t));
    return 0;
}

int __wrap_crypto_kx_client_session_keys(uint8_t in[crypto_kx_SESSIONKEYBYTES],
                                         uint8_t out[crypto_kx_SESSIONKEYBYTES],
                                         const uint8_t own[crypto_kx_PUBLICKEYBYTES],
                                         const uint8_t private_key[crypto_kx_SECRETKEYBYTES],
                                         const uint8_t other[crypto_kx_PUBLICKEYBYTES])
{
    memcpy(in, other, crypto_kx_SESSIONKEYBYTES);
    memcpy(out, own, crypto_kx_SESSIONKEYBYTES);
    return 0;
}

int __wrap_crypto_kx_server_session_keys(uint8_t in[crypto_kx_SESSIONKEYBYTES],
                                         uint8_t out[crypto_kx_SESSIONKEYBYTES],
                                         const uint8_t own[crypto_kx_PUBLICKEYBYTES],
                                         const uint8_t private_key[crypto_kx_SECRETKEYBYTES],
                                         const uint8_t other[crypto_kx_PUBLICKEYBYTES])
{
    return __wrap_crypto_kx_client_session_keys(in, out, own, private_key, other);
}
