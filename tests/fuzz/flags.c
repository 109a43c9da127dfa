// SPDX-License-Identifier: GPL-2.0-or-later
// The --dwm flags, one by one, and as the DWM_REQUEST or DWM_FLAGS that reaches slurmctld.
#include "fuzz.h"
#include "place/request.h"

// What the user asked for is what the controller reads.
static void check_journey(const place_request_t *request)
{
    char text[PLACE_REQUEST_MAX_TEXT];
    place_request_t arrived;
    place_request_encode(request, text);
    fuzz_assert(place_request_decode(text, &arrived) && !memcmp(request, &arrived, sizeof arrived));
    fuzz_assert(request->comm_permille <= 1000 && !request->comm_permille == !request->message_bytes);
    fuzz_assert(place_request_floor(request, INFINITY) >= 0 && isfinite(place_request_floor(request, 0)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size), *rest = text;
    place_request_t request = {0};
    if (place_request_decode(text, &request))
        check_journey(&request);
    else
        fuzz_assert(!memcmp(&request, &(place_request_t){0}, sizeof request));
    char mistake[PLACE_REQUEST_MAX_TEXT];
    place_request_t flagged;
    if (place_read_flags(text, &flagged, NULL, NULL, mistake))
        check_journey(&flagged);
    for (char *value; (value = strsep(&rest, "/"));) {
        place_request_t before = request;
        const char *flag = strsep(&value, "=");
        if (place_request_set(&request, flag, value))
            fuzz_assert(!memcmp(&request, &before, sizeof request));
        check_journey(&request);
    }
    free(text);
    return 0;
}
