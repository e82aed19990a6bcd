/* An integer reduction, in any schedule. */

__kernel UNIT_GROUPS void reduce_integer_tiles(REDUCE_ARGUMENTS) {
    REDUCE_WORK();
    FOR_EACH_UNIT(unit) {
        reduce_integers(&work, unit);
    }
}
