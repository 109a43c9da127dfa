// SPDX-License-Identifier: MIT
// Lists the primes up to its argument, which rank 0 gathers through a lambda.
//     c++ -o primes primes.cpp $(pkg-config --cflags --libs dwm)
#include <cstring>
#include <dwm.h>
#include <iostream>
#include <set>
#include <sstream>

static bool is_prime(int64_t n)
{
    int64_t divisor = 2;
    while (divisor * divisor <= n && n % divisor != 0)
        divisor++;
    return divisor * divisor > n;
}

int main(int argc, char **argv)
{
    int64_t limit = 0;
    std::istringstream argument(argc == 2 ? argv[1] : "");
    if (!(argument >> limit) || !argument.eof() || limit < 1 || limit == INT64_MAX) {
        std::cerr << "usage: primes LIMIT\n";
        return 2;
    }

    std::set<int64_t> primes;
    // An exception must not pass through libdwm.
    auto insert = [](int, const void *data, size_t, void *set) noexcept {
        int64_t prime;
        std::memcpy(&prime, data, sizeof prime);
        static_cast<std::set<int64_t> *>(set)->insert(prime);
    };

    dwm_init();
    dwm_loop_t *loop = dwm_loop_begin(2, limit + 1, 0);
    dwm_loop_gather(loop, insert, &primes);
    for (int64_t lo, hi; dwm_loop_next(loop, &lo, &hi) > 0;)
        for (int64_t n = lo; n < hi; n++)
            if (is_prime(n))
                dwm_loop_result(loop, &n, sizeof n);
    dwm_loop_end(loop);
    dwm_finalize();
    for (int64_t prime : primes)
        std::cout << prime << '\n';
}
