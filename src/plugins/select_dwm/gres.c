// SPDX-License-Identifier: GPL-2.0-or-later
#include "gres.h"

#include <string.h>

// A node numbers its shards and MPS shares by the GPU that they are of.
typedef enum {
    WHOLE,
    SHARD,
    MPS,
    KINDS,
} kind_t;

// Records of other sizes are from a Slurm that is not the one of these headers.
static bool is_sound(const gres_state_t *state, size_t data_bytes)
{
    return xsize((void *)state) == sizeof *state && state->gres_name && state->gres_data &&
           xsize(state->gres_data) == data_bytes;
}

static kind_t kind_of(const gres_state_t *state, size_t data_bytes)
{
    static const char *const NAMES[KINDS] = {"gpu", "shard", "mps"};
    if (!is_sound(state, data_bytes))
        return KINDS;
    kind_t kind = WHOLE;
    while (kind < KINDS && strcmp(state->gres_name, NAMES[kind]) != 0)
        kind++;
    return kind;
}

static int note_wish(void *record, void *context)
{
    gres_wishes_t *wishes = context;
    if (kind_of(record, sizeof(gres_job_state_t)) == KINDS || wishes->count == GRES_MAX_WISHES)
        return 0;
    const gres_job_state_t *wish = ((const gres_state_t *)record)->gres_data;
    if (wish->gres_per_job || wish->gres_per_node || wish->gres_per_socket || wish->gres_per_task)
        wishes->each[wishes->count++] = record;
    return 0;
}

gres_wishes_t gres_wishes_of(const job_record_t *job)
{
    gres_wishes_t wishes = {0};
    if (job->gres_list_req)
        list_for_each(job->gres_list_req, note_wish, &wishes);
    return wishes;
}

typedef struct {
    gres_node_state_t *of[KINDS + 1];
} stock_t;

static int note_stock(void *record, void *context)
{
    ((stock_t *)context)->of[kind_of(record, sizeof(gres_node_state_t))] =
        ((gres_state_t *)record)->gres_data;
    return 0;
}

static stock_t stock_of(const node_record_t *node)
{
    stock_t stock = {0};
    if (node->gres_list)
        list_for_each(node->gres_list, note_stock, &stock);
    return stock;
}

bool gres_has_gpus(const node_record_t *node)
{
    const gres_node_state_t *state = stock_of(node).of[WHOLE];
    return state && state->gres_cnt_avail;
}

uint16_t gres_count_gpus(const node_record_t *node, uint16_t *busy)
{
    const gres_node_state_t *state = stock_of(node).of[WHOLE];
    *busy = state ? MIN(state->gres_cnt_alloc, UINT16_MAX) : 0;
    return state ? MIN(state->gres_cnt_avail, UINT16_MAX) : 0;
}

static uint64_t set_of(bitstr_t *bits)
{
    uint64_t set = 0;
    for (int64_t i = bits ? MIN(bit_size(bits), WIRE_MAX_GPUS) : 0; i-- > 0;)
        set = set << 1 | (bit_test(bits, i) != 0);
    return set;
}

static uint64_t first_few(uint64_t count)
{
    return count < WIRE_MAX_GPUS ? (1ULL << count) - 1 : UINT64_MAX;
}

static bool knows_devices(const gres_node_state_t *state)
{
    return state->topo_cnt && state->topo_gres_bitmap && state->topo_gres_cnt_alloc &&
           state->topo_gres_cnt_avail && state->topo_type_id;
}

// Until a node has registered, Slurm has only counts.
static void find_by_count(const gres_node_state_t *state, const gres_job_state_t *wish,
                          place_devices_t *devices)
{
    uint64_t count = wish->type_name ? 0 : state->gres_cnt_avail;
    for (unsigned i = 0; wish->type_name && i < state->type_cnt; i++)
        count += state->type_id[i] == wish->type_id ? state->type_cnt_avail[i] : 0;
    devices->suited = first_few(count);
    devices->free = first_few(state->gres_cnt_avail - MIN(state->gres_cnt_alloc, state->gres_cnt_avail));
}

static void find_devices(const stock_t *stock, kind_t kind, const gres_job_state_t *wish,
                         place_devices_t *devices)
{
    const gres_node_state_t *state = stock->of[kind];
    for (unsigned i = 0; i < state->topo_cnt; i++) {
        if (wish->type_name && wish->type_id != state->topo_type_id[i])
            continue;
        uint64_t set = set_of(state->topo_gres_bitmap[i]);
        devices->suited |= set;
        devices->free |= state->topo_gres_cnt_alloc[i] < state->topo_gres_cnt_avail[i] ? set : 0;
    }
    for (kind_t other = WHOLE; other < KINDS; other++)
        if (stock->of[other] && (other == WHOLE || other != kind))
            devices->free &= ~set_of(stock->of[other]->gres_bit_alloc);
}

static void count_wanted(const job_record_t *job, const place_job_t *shape, const gres_job_state_t *wish,
                         place_devices_t *devices)
{
    uint32_t tasks = job->details->num_tasks == NO_VAL ? 0 : job->details->num_tasks;
    uint64_t least = MAX(MAX(wish->gres_per_node, wish->gres_per_socket), MAX(wish->gres_per_task, 1));
    uint64_t total = MAX(wish->gres_per_job, wish->gres_per_task * tasks), nodes = MAX(shape->nodes, 1);
    uint64_t likely = wish->gres_per_node ? least : MAX(least, (total + nodes - 1) / nodes);
    devices->likely = MIN(likely, WIRE_MAX_GPUS);
    devices->least = MIN(shape->one_node ? likely : least, WIRE_MAX_GPUS);
}

uint64_t gres_gpus_wanted(const job_record_t *job, uint32_t nodes)
{
    gres_wishes_t wishes = gres_wishes_of(job);
    uint64_t gpus = 0;
    for (unsigned i = 0; i < wishes.count; i++) {
        place_devices_t devices = {.likely = 1};
        if (kind_of(wishes.each[i], sizeof(gres_job_state_t)) == WHOLE)
            count_wanted(job, &(place_job_t){.nodes = nodes}, wishes.each[i]->gres_data, &devices);
        gpus += devices.likely;
    }
    return gpus;
}

unsigned gres_describe(const job_record_t *job, const place_job_t *shape, const gres_state_t *wish,
                       const node_record_t *node, place_devices_t *devices)
{
    stock_t stock = stock_of(node);
    kind_t kind = kind_of(wish, sizeof(gres_job_state_t));
    const gres_node_state_t *state = stock.of[kind];
    *devices = (place_devices_t){.least = 1, .likely = 1, .is_open = true};
    if (!state || !stock.of[WHOLE])
        return 0;
    if (kind == WHOLE)
        count_wanted(job, shape, wish->gres_data, devices);
    if (knows_devices(state)) {
        find_devices(&stock, kind, wish->gres_data, devices);
        devices->is_open = kind != WHOLE || state->no_consume || !state->gres_bit_alloc ||
                           takes_whole_nodes(job->details) || job->part_ptr->max_share == 0;
    } else {
        find_by_count(state, wish->gres_data, devices);
    }
    return stock.of[WHOLE]->gres_cnt_avail;
}

const gres_job_state_t *gres_asked(const gres_state_t *wish)
{
    return is_sound(wish, sizeof(gres_job_state_t)) ? wish->gres_data : NULL;
}

typedef struct {
    const gres_state_t *wish;
    bool only_free;
    uint64_t count;
} census_t;

static int count_stock(void *record, void *context)
{
    census_t *census = context;
    const gres_state_t *stock = record;
    if (!is_sound(stock, sizeof(gres_node_state_t)) || stock->plugin_id != census->wish->plugin_id)
        return 0;
    const gres_node_state_t *state = stock->gres_data;
    const gres_job_state_t *asked = census->wish->gres_data;
    uint64_t all = asked->type_name ? 0 : state->gres_cnt_avail;
    uint64_t taken = asked->type_name ? 0 : state->gres_cnt_alloc;
    for (unsigned i = 0; asked->type_name && i < state->type_cnt; i++) {
        if (state->type_id[i] == asked->type_id) {
            all += state->type_cnt_avail[i];
            taken += state->type_cnt_alloc[i];
        }
    }
    census->count = census->only_free && !state->no_consume ? all - MIN(taken, all) : all;
    return -1;
}

uint64_t gres_count(const gres_state_t *wish, const node_record_t *node, bool only_free)
{
    census_t census = {wish, only_free, 0};
    if (node->gres_list)
        list_for_each(node->gres_list, count_stock, &census);
    return census.count;
}

uint64_t gres_selected(const gres_state_t *wish, size_t node_index)
{
    const gres_job_state_t *state = wish->gres_data;
    return state->gres_cnt_node_select && node_index < state->total_node_cnt
               ? state->gres_cnt_node_select[node_index]
               : 0;
}

void gres_hide(const node_record_t *node, uint64_t set, bool hidden)
{
    gres_node_state_t *state = stock_of(node).of[WHOLE];
    if (!state || !knows_devices(state) || !state->gres_bit_alloc)
        return;
    set &= first_few(bit_size(state->gres_bit_alloc));
    for (unsigned i = 0; i < state->topo_cnt; i++) {
        uint64_t count = __builtin_popcountll(set & set_of(state->topo_gres_bitmap[i]));
        state->topo_gres_cnt_alloc[i] += hidden ? count : -count;
    }
    for (; set; set &= set - 1) {
        if (hidden)
            bit_set(state->gres_bit_alloc, __builtin_ctzll(set));
        else
            bit_clear(state->gres_bit_alloc, __builtin_ctzll(set));
    }
}
