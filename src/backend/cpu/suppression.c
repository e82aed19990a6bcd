/* Candidates leave a heap best first, and each is tried against the boxes that are kept so far. */
#include "backend/cpu/device.h"

#include "base/integer.h"
#include "simd/dense/boxes.h"

#include <math.h>

/* So many kept boxes are tried as vectors, before the search may stop. */
#define BLOCK 32

typedef struct candidate {
    float score;
    int32_t index;
} candidate;

typedef struct kept_block {
    float top[BLOCK], left[BLOCK], bottom[BLOCK], right[BLOCK];
} kept_block;

static bool is_better(candidate a, candidate b) {
    return a.score > b.score || (a.score == b.score && a.index < b.index);
}

static void sift_down(candidate *heap, int64_t count, int64_t place, candidate moving) {
    for (int64_t child = 2 * place + 1; child < count; place = child, child = 2 * place + 1) {
        child += child + 1 < count && is_better(heap[child + 1], heap[child]);
        if (!is_better(heap[child], moving))
            break;
        heap[place] = heap[child];
    }
    heap[place] = moving;
}

static int64_t make_heap(const dense_job *job, const float *scores, candidate *heap) {
    int64_t count = 0;
    for (int32_t i = 0; i < job->suppression.boxes; i++)
        if (job->suppression.has_score_threshold ? scores[i] > job->score_threshold : !isnan(scores[i]))
            heap[count++] = (candidate){scores[i], i};
    for (int64_t place = count / 2 - 1; place >= 0; place--)
        sift_down(heap, count, place, heap[place]);
    return count;
}

static bool is_suppressed(box_edges box, const kept_block *block, const kept_block *end, float threshold) {
    int32_t overlaps = 0;
    for (; block < end && !overlaps; block++) {
#pragma omp simd reduction(| : overlaps)
        for (int32_t i = 0; i < BLOCK; i++)
            overlaps |=
                boxes_overlap((box_edges){block->top[i], block->left[i], block->bottom[i], block->right[i]},
                              box, threshold);
    }
    return overlaps;
}

static int64_t task_bytes(const suppression_shape *shape) {
    return ceil_div(shape->most_kept, BLOCK) * (int64_t)sizeof(kept_block) +
           shape->boxes * (int64_t)sizeof(candidate);
}

static void suppress_class(const dense_work *work, int64_t list, kept_block *blocks) {
    const suppression_shape *shape = &work->job.suppression;
    const float *boxes =
        (const float *)work->operands[SUPPRESS_BOXES] + list / shape->classes * shape->boxes * 4;
    int32_t *output = (int32_t *)work->operands[SUPPRESS_OUTPUT] + list * shape->most_kept;
    candidate *heap = (candidate *)(blocks + ceil_div(shape->most_kept, BLOCK));
    int64_t left =
        make_heap(&work->job, (const float *)work->operands[SUPPRESS_SCORES] + list * shape->boxes, heap);
    int64_t kept = 0;
    while (left > 0 && kept < shape->most_kept) {
        const int32_t index = heap[0].index;
        const box_edges box = edges_of(boxes + INT64_C(4) * index);
        left--;
        sift_down(heap, left, 0, heap[left]);
        if (is_suppressed(box, blocks, blocks + ceil_div(kept, BLOCK), work->job.iou_threshold))
            continue;
        kept_block *block = &blocks[kept / BLOCK];
        const int64_t lane = kept % BLOCK;
        /* The empty boxes that fill a new block overlap nothing. */
        if (lane == 0)
            *block = (kept_block){0};
        block->top[lane] = box.top;
        block->left[lane] = box.left;
        block->bottom[lane] = box.bottom;
        block->right[lane] = box.right;
        output[kept++] = index;
    }
    while (kept < shape->most_kept)
        output[kept++] = -1;
}

static int64_t count_tasks(const dlpi_device *device, const suppression_shape *shape) {
    return min_i64(((const cpu_device *)device)->threads, shape->batches * shape->classes);
}

static void run_task(const void *user, int64_t task) {
    const dense_work *work = user;
    const suppression_shape *shape = &work->job.suppression;
    for (int64_t list = task; list < shape->batches * shape->classes;
         list += count_tasks(work->device, shape))
        suppress_class(work, list, (void *)((uint8_t *)work->scratch + task * task_bytes(shape)));
}

static void suppress(const dense_work *work) {
    dlpi_parallel_for((cpu_device *)work->device, count_tasks(work->device, &work->job.suppression), run_task,
                      work);
}

dlp_status dlpi_cpu_suppression(dlpi_device *device, const dense_job *job, dlpi_launch **launch) {
    const int64_t bytes = count_tasks(device, &job->suppression) * task_bytes(&job->suppression);
    return dlpi_host_dense_launch(device, job, "suppression", suppress, bytes, launch);
}
