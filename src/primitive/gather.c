#include "primitive/gather.h"

#include "base/error.h"

const char *dlpi_indexing_name(indexing_operator caller) {
    static const char *const names[] = {"gather", "gather_elements", "gather_nd", "scatter_nd"};
    return names[caller];
}

dlp_status dlpi_report_fault(const index_fault *fault) {
    if (!fault->found)
        return DLP_OK;
    return INVALID("%s: index %" PRId64 " is out of range on axis %" PRId64 ", whose size is %" PRId64,
                   dlpi_indexing_name((indexing_operator)(fault->caller % INDEXING_OPERATORS)), fault->index,
                   fault->axis, fault->limit);
}
