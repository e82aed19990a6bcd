/* A float reduction in the cpu schedule. */

__kernel UNIT_GROUPS void reduce_tiles(REDUCE_ARGUMENTS) {
    REDUCE_WORK();
    const reduce_team alone = {0, 1, true};
    FOR_EACH_UNIT(unit) {
        reduce_floats(MODE, &work, &alone, unit);
    }
}
