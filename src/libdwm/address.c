// SPDX-License-Identifier: MIT
#include "libdwm/address.h"

#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libdwm/error.h"

static bool spell(const struct sockaddr *address, char text[ADDRESS_BYTES])
{
    socklen_t size = address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    // An address with a scope means nothing on another host.
    return getnameinfo(address, size, text, ADDRESS_BYTES, NULL, 0, NI_NUMERICHOST) == 0 &&
           !strchr(text, '%');
}

static bool is_among(const char *text, const struct addrinfo *named)
{
    for (char other[ADDRESS_BYTES]; named; named = named->ai_next)
        if (spell(named->ai_addr, other) && strcmp(text, other) == 0)
            return true;
    return false;
}

bool address_of_host(char address[ADDRESS_BYTES])
{
    const char *wanted = getenv("DWM_INTERFACE");
    wanted = wanted && *wanted ? wanted : NULL;
    char host[HOST_NAME_MAX + 1] = "", text[ADDRESS_BYTES];
    gethostname(host, sizeof host - 1);
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return error_raise("cannot list the network interfaces of %s: %m", host);
    struct addrinfo *named = NULL;
    if (!wanted && getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &named) != 0)
        named = NULL;

    int best = 0;
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        if (!one->ifa_addr || (one->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING ||
            (wanted && strcmp(one->ifa_name, wanted) != 0) || !spell(one->ifa_addr, text))
            continue;
        int merit = 1 + (one->ifa_addr->sa_family == AF_INET) + 2 * is_among(text, named);
        if (merit > best) {
            best = merit;
            memcpy(address, text, ADDRESS_BYTES);
        }
    }
    freeifaddrs(all);
    if (named)
        freeaddrinfo(named);
    if (best == 0 && wanted)
        return error_raise("DWM_INTERFACE is %s, but %s has no such interface to other hosts", wanted, host);
    return best > 0 || error_raise("%s has no address that other hosts can reach", host);
}
