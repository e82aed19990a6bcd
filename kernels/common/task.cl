/* TASK_KERNEL(name) heads a kernel of the cpu schedule, whose body does the share of the work that `task`
 * numbers.
 *
 * PoCL generates a kernel's code three times over, once for each of its entry points. A function that is not
 * inlined is generated once, provided that it calls no work-item function. */
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define TASK_FUNCTION static __attribute__((noinline))
#else
#define TASK_FUNCTION INLINE
#endif

#define TASK_KERNEL(name)                                                                                    \
    TASK_FUNCTION void do_task(ARGUMENTS, size_t task);                                                      \
    __kernel __attribute__((reqd_work_group_size(1, 1, 1))) void name(ARGUMENTS) {                           \
        do_task(ARGUMENT_NAMES, get_global_id(0));                                                           \
    }                                                                                                        \
    TASK_FUNCTION void do_task(ARGUMENTS, size_t task)
