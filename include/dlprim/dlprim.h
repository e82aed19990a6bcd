/* dlprim: tensor operators on OpenCL devices and the CPU. tensor.h has the rules that all operators share. */
#ifndef DLPRIM_DLPRIM_H
#define DLPRIM_DLPRIM_H

#include <dlprim/activation.h>
#include <dlprim/attention.h>
#include <dlprim/buffer.h>
#include <dlprim/camera.h>
#include <dlprim/ceiling.h>
#include <dlprim/chain.h>
#include <dlprim/concat.h>
#include <dlprim/context.h>
#include <dlprim/conv.h>
#include <dlprim/crop.h>
#include <dlprim/device.h>
#include <dlprim/dlpack.h>
#include <dlprim/dtype.h>
#include <dlprim/elementwise.h>
#include <dlprim/expression.h>
#include <dlprim/fence.h>
#include <dlprim/gather.h>
#include <dlprim/matmul.h>
#include <dlprim/nonzero.h>
#include <dlprim/normalize.h>
#include <dlprim/pad.h>
#include <dlprim/plan.h>
#include <dlprim/pool.h>
#include <dlprim/preprocess.h>
#include <dlprim/quantize.h>
#include <dlprim/rearrange.h>
#include <dlprim/recurrent.h>
#include <dlprim/reduce.h>
#include <dlprim/resize.h>
#include <dlprim/selftest.h>
#include <dlprim/shape.h>
#include <dlprim/slice.h>
#include <dlprim/split.h>
#include <dlprim/status.h>
#include <dlprim/suppress.h>
#include <dlprim/tensor.h>
#include <dlprim/tune.h>
#include <dlprim/weights.h>

#endif
