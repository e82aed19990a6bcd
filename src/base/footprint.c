#include "base/footprint.h"

#include "base/integer.h"
#include "base/shape.h"

enum {
    SEARCH_BUDGET = 1 << 16
};

bool dlpi_footprint(const dlp_shape *shape, const int64_t *strides, int64_t offset, int32_t width,
                    footprint *result) {
    result->low = result->end = offset;
    result->width = width;
    result->rank = 0;
    if (dlpi_shape_elements(shape) == 0)
        return true;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        const int64_t last = shape->dims[axis] - 1;
        if (last == 0)
            continue;
        int64_t step = 0;
        int64_t reach = 0;
        int64_t *bound = strides[axis] < 0 ? &result->low : &result->end;
        if (__builtin_mul_overflow(strides[axis], (int64_t)width, &step) || step == INT64_MIN ||
            __builtin_mul_overflow(step, last, &reach) || __builtin_add_overflow(*bound, reach, bound))
            return false;
        result->steps[result->rank] = abs_i64(step);
        result->last[result->rank++] = last;
    }
    return !__builtin_add_overflow(result->end, (int64_t)width, &result->end);
}

/* The sums of i[k] * step[k] with 0 <= i[k] <= last[k], largest step first. */
typedef struct step_sums {
    int32_t count;
    struct {
        int64_t step, last;
    } terms[2 * DLP_MAX_RANK];
    int64_t reach; /* the largest sum */
    int64_t budget;
} step_sums;

static void add_term(step_sums *sums, int64_t step, int64_t last) {
    if (step == 0)
        return;
    sums->reach += step * last;
    int32_t place = 0;
    while (place < sums->count && sums->terms[place].step > step)
        place++;
    if (place == sums->count || sums->terms[place].step != step) {
        for (int32_t i = sums->count++; i > place; i--)
            sums->terms[i] = sums->terms[i - 1];
        sums->terms[place].step = step;
        sums->terms[place].last = 0;
    }
    sums->terms[place].last += last;
}

/* Some steps of one term equal some of the next. So the solution with the fewest of the first has too few to
 * trade, or leaves the next term no room for more. */
static int64_t last_to_try(const step_sums *sums, int32_t first, int64_t high) {
    if (first + 1 == sums->count)
        return INT64_MAX;
    const int64_t step = sums->terms[first].step;
    const int64_t next_step = sums->terms[first + 1].step;
    const int64_t divisor = gcd_i64(step, next_step);
    const int64_t least_of_next = max_i64(sums->terms[first + 1].last - step / divisor + 1, 0);
    return max_i64(next_step / divisor - 1, (high - least_of_next * next_step) / step);
}

/* Whether the terms from `first` on, whose largest sum is `reach`, have a sum in [low, high]. */
// NOLINTNEXTLINE(misc-no-recursion): one level per term
static bool has_sum_within(step_sums *sums, int32_t first, int64_t reach, int64_t low, int64_t high) {
    if (high < 0 || low > reach)
        return false;
    if (low <= 0 || high >= reach)
        return true;
    int64_t divisor = sums->terms[first].step;
    for (int32_t i = first + 1; i < sums->count; i++)
        divisor = gcd_i64(divisor, sums->terms[i].step);
    if (round_up(low, divisor) > high)
        return false;

    const int64_t step = sums->terms[first].step;
    const int64_t rest = reach - step * sums->terms[first].last;
    const int64_t most =
        min_i64(min_i64(sums->terms[first].last, high / step), last_to_try(sums, first, high));
    for (int64_t i = ceil_div(max_i64(low - rest, 0), step); i <= most; i++)
        if (--sums->budget < 0 || has_sum_within(sums, first + 1, rest, low - i * step, high - i * step))
            return true;
    return false;
}

bool dlpi_footprints_meet(const footprint *a, const footprint *b, int64_t shift) {
    if (a->low == a->end || b->low == b->end || a->end <= b->low + shift || b->end + shift <= a->low)
        return false;
    /* Count a's addresses up from its first byte and b's down from its last: they meet when the two sums
     * and a byte's place within each element add up to the distance between those ends. */
    step_sums sums = {.budget = SEARCH_BUDGET};
    for (int32_t axis = 0; axis < a->rank; axis++)
        add_term(&sums, a->steps[axis], a->last[axis]);
    for (int32_t axis = 0; axis < b->rank; axis++)
        add_term(&sums, b->steps[axis], b->last[axis]);
    const int64_t distance = b->end + shift - 1 - a->low;
    return has_sum_within(&sums, 0, sums.reach, distance - (a->width - 1) - (b->width - 1), distance);
}

bool dlpi_footprint_meets_itself(const footprint *view) {
    /* Two indices first differ on some axis, by 1 or more; on each later axis they differ either way. */
    for (int32_t axis = 0; axis < view->rank; axis++) {
        int64_t later_reach = 0;
        for (int32_t later = axis + 1; later < view->rank; later++)
            later_reach += view->steps[later] * view->last[later];
        const int64_t target = later_reach - view->steps[axis];
        if (target < 0)
            continue;
        step_sums sums = {.budget = SEARCH_BUDGET};
        add_term(&sums, view->steps[axis], view->last[axis] - 1);
        for (int32_t later = axis + 1; later < view->rank; later++)
            add_term(&sums, view->steps[later], 2 * view->last[later]);
        if (has_sum_within(&sums, 0, sums.reach, target, target))
            return true;
    }
    return false;
}
