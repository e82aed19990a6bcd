/* A float16 GEMM on NVIDIA's tensor cores, which OpenCL reaches only by inline PTX. The sums are float32.
 * A warp keeps ITEM_ROWS by ITEM_COLUMNS of the tile, as fragments of 16 by 8. Copies to the STAGES stages of
 * local memory are asynchronous, so all but one stage are on their way at any time. */
#include "kernels/gemm/tile_operands.cl"

#define WARP 32
#define WARPS_ACROSS (TILE_WIDTH / ITEM_COLUMNS)
#define FRAGMENTS_DOWN (ITEM_ROWS / 16)
#define FRAGMENTS_ACROSS (ITEM_COLUMNS / 8)

/* In bytes. One more pack in each line puts a fragment's eight lines in different banks. */
#define INPUT_PITCH (16 * (DEPTH_PACKS + 1))
#define WEIGHT_PITCH (16 * (WEIGHT_PACKS + 1))
#define INPUT_PLANE (TILE_HEIGHT * INPUT_PITCH)
#define STAGE (INPUT_PLANE + WEIGHT_LINES * WEIGHT_PITCH)
/* In floats. The epilogue turns 16 rows of a warp's sums at a time into quads. */
#define SUM_PITCH (ITEM_COLUMNS + 8)
#define SUM_BYTES (GROUP_SIZE / WARP * 16 * SUM_PITCH * 4)

#define ADDRESS(pointer) ((uint)(size_t)(pointer))

/* `alignment` counts elements, and no more than `most` of them exist. Only what `is_reused`, by other taps or
 * by the unit's other groups, is worth a place in the first cache. */
INLINE void copy_pack(__local uchar *to, tensor_t tensor, pack_source source, int alignment, bool is_reused,
                      int most) {
    __global const uchar *from = ADDRESS_OF(tensor, source.from);
#define BYTES_FROM(first, bytes) (source.count > (first) ? bytes : 0)
#define HALF_AT(i)                                                                                           \
    ((i) < most && source.count > (i) ? READ(ushort, tensor, source.from + (i)*source.stride) : 0)
#define PAIR_AT(i) ((uint)HALF_AT(2 * (i)) | (uint)HALF_AT(2 * (i) + 1) << 16)
    if (alignment == 8 && is_reused) {
        __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(ADDRESS(to)), "l"(from),
                         "r"(BYTES_FROM(0, 16))
                         : "memory");
    } else if (alignment == 8) {
        __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(ADDRESS(to)), "l"(from),
                         "r"(BYTES_FROM(0, 16))
                         : "memory");
    } else if (alignment == 2) {
        EACH(i, 4) {
            __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(ADDRESS(to + 4 * i)),
                             "l"(from + 4 * i), "r"(BYTES_FROM(2 * i, 4))
                             : "memory");
        }
    } else {
        *(__local uint4 *)to = (uint4)(PAIR_AT(0), PAIR_AT(1), PAIR_AT(2), PAIR_AT(3));
    }
}

INLINE void copy_stage(TENSOR_PARAMETERS, const gemm_grid *grid, const group_tile *tile, index_t start,
                       __local uchar *stage) {
    /* Copies past the end read nothing, and without a branch they can mingle with the multiplications. */
    if ((INPUT_ALIGNMENT == 8 && WEIGHT_ALIGNMENT == 8) || start < tile->depth) {
        const depth_place at = locate_depth(grid, tile, start + PACK_OF(DEPTH_PACKS));
        EACH(i, INPUT_LOADS) {
            if (HAS_LOAD(i, TILE_HEIGHT, DEPTH_PACKS))
                copy_pack(stage + LINE_OF(i, DEPTH_PACKS) * INPUT_PITCH + 2 * PACK_OF(DEPTH_PACKS), input,
                          input_pack(grid, tile, i, at), INPUT_ALIGNMENT, WINDOWS > 0, FEW_CHANNELS ? 4 : 8);
        }
        EACH(i, WEIGHT_LOADS) {
            if (HAS_LOAD(i, WEIGHT_LINES, WEIGHT_PACKS))
                copy_pack(stage + INPUT_PLANE + LINE_OF(i, WEIGHT_PACKS) * WEIGHT_PITCH +
                              2 * PACK_OF(WEIGHT_PACKS),
                          weights, weight_pack(grid, tile, i, start), WEIGHT_ALIGNMENT, TILE_WIDTH <= 64, 8);
        }
    }
    __asm__ volatile("cp.async.commit_group;" ::: "memory");
}

/* Four blocks of 8 by 8. Each eight lanes give the addresses of one block's lines. */
INLINE uint4 load_blocks(__local const uchar *line, bool transposes) {
    uint x, y, z, w;
    if (transposes)
        __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                         : "r"(ADDRESS(line))
                         : "memory");
    else
        __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                         : "r"(ADDRESS(line))
                         : "memory");
    return (uint4)(x, y, z, w);
}

INLINE float4 multiply_fragments(uint4 values, uint2 filters, float4 sum) {
    float x = sum.x, y = sum.y, z = sum.z, w = sum.w;
    __asm__ volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
                     "{%8, %9}, {%0, %1, %2, %3};"
                     : "+f"(x), "+f"(y), "+f"(z), "+f"(w)
                     : "r"(values.x), "r"(values.y), "r"(values.z), "r"(values.w), "r"(filters.x),
                       "r"(filters.y));
    return (float4)(x, y, z, w);
}

INLINE void warp_barrier(void) {
    __asm__ volatile("bar.warp.sync -1;" ::: "memory");
}

__kernel TILE_GROUPS void gemm_tensor_tile(ARGUMENTS) {
    __local uint4 memory[(STAGES * STAGE > SUM_BYTES ? STAGES * STAGE : SUM_BYTES) / 16];
    __local row_offsets offsets[TILE_HEIGHT];
    __local uchar *staged = (__local uchar *)memory;
    const gemm_grid *grid = &parameters;
    OPEN_TILE(tile, offsets);
    EACH(i, STAGES - 1) {
        copy_stage(TENSORS, grid, &tile, i * TILE_DEPTH, staged + i * STAGE);
    }
    const int lane = ITEM % WARP;
    const int warp = ITEM / WARP;
    const int own_row = warp / WARPS_ACROSS * ITEM_ROWS;
    const int own_column = warp % WARPS_ACROSS * ITEM_COLUMNS;
    const int own_input = (own_row + lane % 16) * INPUT_PITCH + lane / 16 * 16;
#if WEIGHTS_TRANSPOSED
#define WEIGHTS_AT(step, column) ((column)*WEIGHT_PITCH + 2 * (step))
    const int own_weights = WEIGHTS_AT(lane & 8, own_column + lane / 16 * 8 + lane % 8);
#else
#define WEIGHTS_AT(step, column) ((step)*WEIGHT_PITCH + 2 * (column))
    const int own_weights = WEIGHTS_AT(lane % 16, own_column + lane / 16 * 8);
#endif

    float4 sums[FRAGMENTS_DOWN][FRAGMENTS_ACROSS];
    EACH(r, FRAGMENTS_DOWN) EACH(c, FRAGMENTS_ACROSS) sums[r][c] = 0;
    int stage = 0;
    int spare = (STAGES - 1) * STAGE;
    ROLLED
    for (index_t start = 0; start < tile.depth; start += TILE_DEPTH) {
        __asm__ volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH(step, TILE_DEPTH / 16) {
            uint4 values[FRAGMENTS_DOWN], filters[FRAGMENTS_ACROSS / 2];
            EACH(r, FRAGMENTS_DOWN) {
                values[r] = load_blocks(staged + stage + own_input + 16 * r * INPUT_PITCH + 32 * step, false);
            }
            EACH(c, FRAGMENTS_ACROSS / 2) {
                filters[c] =
                    load_blocks(staged + stage + INPUT_PLANE + own_weights + WEIGHTS_AT(16 * step, 16 * c),
                                !WEIGHTS_TRANSPOSED);
            }
            /* Here the copies' arithmetic hides the wait for the first fragments. */
            if (step == 0)
                copy_stage(TENSORS, grid, &tile, start + (STAGES - 1) * TILE_DEPTH, staged + spare);
            EACH(r, FRAGMENTS_DOWN) EACH(c, FRAGMENTS_ACROSS) {
                sums[r][c] =
                    multiply_fragments(values[r], c % 2 ? filters[c / 2].zw : filters[c / 2].xy, sums[r][c]);
            }
        }
        spare = stage;
        stage = stage == (STAGES - 1) * STAGE ? 0 : stage + STAGE;
    }
    __asm__ volatile("cp.async.wait_all;" ::: "memory");
    barrier(CLK_LOCAL_MEM_FENCE);

    __local float *own_sums = (__local float *)memory + warp * 16 * SUM_PITCH;
    const int quad = lane % (ITEM_COLUMNS / 4) * 4;
    const index_t column = tile.first_column + own_column + quad;
    const column_quad columns = open_columns(TENSORS, grid, &tile.view, readable_column(grid, column));
    EACH(r, FRAGMENTS_DOWN) {
        EACH(c, FRAGMENTS_ACROSS) {
            __local float2 *to = (__local float2 *)(own_sums + lane / 4 * SUM_PITCH + 8 * c) + lane % 4;
            to[0] = sums[r][c].xy;
            to[4 * SUM_PITCH] = sums[r][c].zw;
        }
        warp_barrier();
#define STAGED_ROW(i) (lane / (ITEM_COLUMNS / 4) + (i) * (4 * WARP / ITEM_COLUMNS))
#define OWN_ROW(i) (own_row + 16 * r + STAGED_ROW(i))
#define OWN_SUM(i) *(__local const float4 *)(own_sums + STAGED_ROW(i) * SUM_PITCH + quad)
        if (column < grid->shape.columns)
            STORE_QUADS(FRAGMENTS_ACROSS, columns, OWN_ROW, OWN_SUM);
        warp_barrier();
    }
}
