/* The two-dimensional loop, as a loop over numbered tiles. */
#include "core/base/error.h"
#include "forkjoin/algorithms/loop.h"

#include <sys/param.h>

enum {
    /* Wide, since rows are usually contiguous; 32 KiB of doubles in all. */
    USUAL_ROWS = 32,
    USUAL_COLUMNS = 128,
    TILES_PER_THREAD = 8,
};

typedef struct {
    size_t begin, length;
    size_t step;
    bool is_chosen; /* by us */
} axis;

typedef struct {
    axis rows, columns;
    fx_tile_fn body;
    void *arg;
} tiling;

static axis make_axis(size_t begin, size_t end, size_t step, size_t usual_step) {
    return (axis){begin, end - begin, step ? step : usual_step, step == 0};
}

static size_t steps(const axis *along) {
    return (along->length - 1) / along->step + 1;
}

static size_t step_end(const axis *along, size_t begin) {
    size_t left = along->begin + along->length - begin;
    return begin + MIN(left, along->step);
}

/* A small area may have heavy cells, so it too needs tiles enough for every thread. */
static void shrink(axis *along, const axis *across, size_t wanted) {
    while (along->is_chosen && along->step > 1 && steps(along) <= (wanted - 1) / steps(across))
        along->step /= 2;
}

static void run_tiles(size_t first, size_t end, void *arg) {
    const tiling *grid = arg;
    size_t across = steps(&grid->columns);
    for (size_t index = first; index < end; index++) {
        size_t row = grid->rows.begin + index / across * grid->rows.step;
        size_t column = grid->columns.begin + index % across * grid->columns.step;
        fx_tile tile = {row, step_end(&grid->rows, row), column, step_end(&grid->columns, column)};
        grid->body(tile, grid->arg);
    }
}

int fx_parallel_for_2d(fx_forkjoin *pool, fx_tile area, size_t rows, size_t columns,
                       fx_tile_fn body, void *arg) {
    if (!body)
        return fx__fail(-EINVAL, "body is NULL");
    if (area.row_begin >= area.row_end || area.column_begin >= area.column_end)
        return 0;
    tiling grid = {make_axis(area.row_begin, area.row_end, rows, USUAL_ROWS),
                   make_axis(area.column_begin, area.column_end, columns, USUAL_COLUMNS), body,
                   arg};
    size_t wanted = TILES_PER_THREAD * (size_t)fx_forkjoin_parallelism(pool), count;
    shrink(&grid.rows, &grid.columns, wanted);
    shrink(&grid.columns, &grid.rows, wanted);
    if (__builtin_mul_overflow(steps(&grid.rows), steps(&grid.columns), &count))
        return fx__fail(-EINVAL, "the area has more than SIZE_MAX tiles");
    /* The same body on tiles of another size is another loop. */
    size_t cells = (step_end(&grid.rows, area.row_begin) - area.row_begin) *
                   (step_end(&grid.columns, area.column_begin) - area.column_begin);
    fx_place place;
    fx__place_enter(&place, pool);
    int error = fx__adaptive_for(&place, count, run_tiles, run_tiles, &grid,
                                 fx__with_magnitude((uintptr_t)body, cells | 1));
    fx__place_leave(&place);
    return error;
}
