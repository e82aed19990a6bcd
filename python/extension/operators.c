#include "operators.h"

#include "arguments.h"
#include "dlpack.h"
#include "errors.h"
#include "job.h"

#include <string.h>

/* What every operator takes first. */
typedef struct placement {
    PyObject *inputs, *device, *out;
} placement;

#define PLACEMENT_FORMAT "O!OO"
#define PLACEMENT(place) &PyTuple_Type, &(place).inputs, &(place).device, &(place).out
#define ONE_RESULT (-1)

/* By default the work goes to where the first input is, and a Tensor gives Tensors. */
static PyObject *apply(placement place, job_work *work, void *params, int32_t count) {
    PyObject *first = PyTuple_GetItem(place.inputs, 0);
    if (!first)
        return NULL;
    const tensor_object *tensor = as_tensor(first);
    device_object *device = place.device != Py_None ? find_device(place.device)
                            : tensor                ? find_device(&tensor->device->head)
                                                    : find_host_device();
    if (!device)
        return NULL;
    const job call = {device, work, params, place.inputs, count, .gives_numpy = !tensor};
    PyObject *result = count == ONE_RESULT ? perform_into(call, place.out) : perform(&call);
    Py_DECREF(&device->head);
    return result;
}

#define DEFINE_WORK(name)                                                                                    \
    static dlp_status name##_work(dlp_context *context, const dlp_tensor *inputs, void *params,              \
                                  dlp_tensor *outputs) {                                                     \
        return dlp_##name(context, inputs, params, outputs);                                                 \
    }

DEFINE_WORK(slice)
DEFINE_WORK(crop)
DEFINE_WORK(split)
DEFINE_WORK(split_sizes)
DEFINE_WORK(resize)

static PyObject *slice(PyObject *Py_UNUSED(module), PyObject *args) {
    placement place;
    PyObject *index = NULL;
    dlp_slice_params params;
    if (!PyArg_ParseTuple(args, PLACEMENT_FORMAT "O", PLACEMENT(place), &index) ||
        !read_index(index, &params))
        return NULL;
    return apply(place, slice_work, &params, ONE_RESULT);
}

static PyObject *crop(PyObject *Py_UNUSED(module), PyObject *args) {
    placement place;
    PyObject *shape = NULL;
    PyObject *offsets = NULL;
    dlp_crop_params params = {0};
    if (!PyArg_ParseTuple(args, PLACEMENT_FORMAT "OO", PLACEMENT(place), &shape, &offsets) ||
        !read_ints(shape, "shape", &params.shape) || !read_ints(offsets, "offsets", &params.offsets))
        return NULL;
    return apply(place, crop_work, &params, ONE_RESULT);
}

/* A count that is out of range is the library's to refuse, which it does before it reads any array. */
static int32_t room_for(int32_t pieces) {
    return pieces < 1 || pieces > DLP_MAX_PIECES ? 0 : pieces;
}

/* None gives NULL. The caller frees *values, after a failure too. */
static bool read_per_piece(PyObject *sequence, const char *name, int32_t pieces, const int64_t **values) {
    if (sequence == Py_None || room_for(pieces) == 0)
        return true;
    int64_t *made = PyMem_Calloc((size_t)pieces, sizeof *made);
    *values = made;
    return made ? read_integers(sequence, name, pieces, made) : PyErr_NoMemory() != NULL;
}

static PyObject *split(PyObject *Py_UNUSED(module), PyObject *args) {
    placement place;
    PyObject *lists[3];
    long long stride = 0;
    long long pad_top = 0;
    int trans_format = 0;
    dlp_split_params params = {0};
    PyObject *pieces = NULL;
    if (PyArg_ParseTuple(args, PLACEMENT_FORMAT "iiOOOLLp", PLACEMENT(place), &params.axis, &params.count,
                         &lists[0], &lists[1], &lists[2], &stride, &pad_top, &trans_format) &&
        read_per_piece(lists[0], "ratio", params.count, &params.ratio) &&
        read_per_piece(lists[1], "extend_top", params.count, &params.extend_top) &&
        read_per_piece(lists[2], "extend_bottom", params.count, &params.extend_bottom)) {
        params.stride = stride;
        params.pad_top = pad_top;
        params.trans_format = trans_format;
        pieces = apply(place, split_work, &params, room_for(params.count));
    }
    PyMem_Free((void *)params.ratio);
    PyMem_Free((void *)params.extend_top);
    PyMem_Free((void *)params.extend_bottom);
    return pieces;
}

static PyObject *split_sizes(PyObject *Py_UNUSED(module), PyObject *args) {
    placement place;
    PyObject *sizes = NULL;
    dlp_split_sizes_params params = {0};
    PyObject *pieces = NULL;
    if (PyArg_ParseTuple(args, PLACEMENT_FORMAT "iiO", PLACEMENT(place), &params.axis, &params.count,
                         &sizes) &&
        read_per_piece(sizes, "sizes", params.count, &params.sizes))
        pieces = apply(place, split_sizes_work, &params, room_for(params.count));
    PyMem_Free((void *)params.sizes);
    return pieces;
}

static PyObject *resize(PyObject *Py_UNUSED(module), PyObject *args) {
    placement place;
    PyObject *given_size = NULL;
    const char *words[3];
    int flags[3];
    int64_t size[2];
    int32_t mode = 0;
    int32_t match = 0;
    dlp_layout layout = DLP_DEFAULT_LAYOUT;
    if (!PyArg_ParseTuple(args, PLACEMENT_FORMAT "Osssppp", PLACEMENT(place), &given_size, &words[0],
                          &words[1], &words[2], &flags[0], &flags[1], &flags[2]) ||
        !read_integers(given_size, "size", 2, size) ||
        !read_choice(words[0], "mode", "nearest, linear, cubic", &mode) ||
        !read_choice(words[1], "match", "tensorflow, opencv, pillow, pytorch", &match) ||
        !read_layout(words[2], &layout))
        return NULL;
    dlp_resize_params params = {.height = size[0],
                                .width = size[1],
                                .layout = layout,
                                .match = (dlp_resize_match)match,
                                .mode = (dlp_resize_mode)mode,
                                .align_corners = flags[0],
                                .half_pixel_centers = flags[1],
                                .antialias = flags[2]};
    return apply(place, resize_work, &params, ONE_RESULT);
}

typedef struct frame_call {
    dlp_preprocess_params params;
    Py_ssize_t chroma_planes; /* the inputs after the frame */
} frame_call;

static dlp_status preprocess_work(dlp_context *context, const dlp_tensor *inputs, void *untyped,
                                  dlp_tensor *outputs) {
    frame_call *call = untyped;
    for (Py_ssize_t i = 0; i < call->chroma_planes; i++)
        call->params.chroma[i] = &inputs[1 + i];
    return dlp_preprocess(context, inputs, &call->params, outputs);
}

/* The caller frees them, after a failure too. */
static bool read_regions(PyObject *given, dlp_preprocess_params *params) {
    PyObject *items = read_items(given, "regions");
    if (!items)
        return false;
    params->region_count = (int32_t)PyTuple_Size(items);
    dlp_region *regions = PyMem_Calloc((size_t)params->region_count, sizeof *regions);
    params->regions = regions;
    if (!regions)
        PyErr_NoMemory();
    else if (params->region_count == 0) /* the library would take the whole frame */
        PyErr_SetString(error_class(DLP_INVALID_ARGUMENT), "regions is empty");
    for (int32_t i = 0; regions && i < params->region_count; i++) {
        int64_t values[4];
        if (!read_integers(PyTuple_GetItem(items, i), "a region", 4, values))
            break;
        regions[i] = (dlp_region){values[0], values[1], values[2], values[3]};
    }
    Py_DECREF(items);
    return !PyErr_Occurred();
}

/* All that decides where a pixel goes: (size, pixels, regions, letterbox). */
static bool read_geometry(PyObject *geometry, dlp_preprocess_params *params) {
    PyObject *given_size = NULL;
    PyObject *regions = NULL;
    const char *word = NULL;
    int letterbox = 0;
    int64_t size[2];
    int32_t pixels = 0;
    if (!PyArg_ParseTuple(geometry, "OsOp", &given_size, &word, &regions, &letterbox) ||
        !read_integers(given_size, "size", 2, size) ||
        !read_choice(word, "pixels", "rgb, bgr, rgba, bgra, grey, nv12, nv21, i420, yuyv", &pixels))
        return false;
    params->height = size[0];
    params->width = size[1];
    params->pixels = (dlp_pixels)pixels;
    params->letterbox = letterbox;
    return regions == Py_None || read_regions(regions, params);
}

static bool read_border(PyObject *given, uint8_t border[3]) {
    float levels[3];
    if (!read_channels(given, "border", levels))
        return false;
    for (int32_t i = 0; i < 3; i++) {
        if (!(levels[i] >= 0 && levels[i] <= UINT8_MAX) || levels[i] != floorf(levels[i])) {
            PyErr_Format(error_class(DLP_INVALID_ARGUMENT), "border takes levels from 0 to 255, not %R",
                         given);
            return false;
        }
        border[i] = (uint8_t)levels[i];
    }
    return true;
}

static bool read_dtype(const char *name, dlp_dtype *dtype) {
    for (int32_t i = 0; i < DLP_DTYPE_COUNT; i++) {
        *dtype = (dlp_dtype)i;
        if (strcmp(name, dlp_dtype_name(*dtype)) == 0)
            return true;
    }
    PyErr_Format(error_class(DLP_INVALID_ARGUMENT), "dlprim has no type %s", name);
    return false;
}

static PyObject *preprocess(PyObject *Py_UNUSED(module), PyObject *args) {
    placement place;
    frame_call call = {0};
    dlp_preprocess_params *params = &call.params;
    PyObject *geometry = NULL;
    PyObject *channels[3];
    const char *words[4];
    int flags[2];
    int32_t matrix = 0;
    int32_t filter = 0;
    PyObject *result = NULL;
    if (PyArg_ParseTuple(args, PLACEMENT_FORMAT "O!OOOssssppffi", PLACEMENT(place), &PyTuple_Type, &geometry,
                         &channels[0], &channels[1], &channels[2], &words[0], &words[1], &words[2], &words[3],
                         &flags[0], &flags[1], &params->scale, &params->output_scale, &params->zero_point) &&
        read_geometry(geometry, params) && read_channels(channels[0], "mean", params->mean) &&
        read_channels(channels[1], "std", params->std) && read_border(channels[2], params->border) &&
        read_choice(words[0], "matrix", "bt601, bt709", &matrix) &&
        read_choice(words[1], "filter", "linear, cubic, linear-antialias, cubic-antialias", &filter) &&
        read_dtype(words[2], &params->dtype) && read_layout(words[3], &params->layout)) {
        params->matrix = (dlp_yuv_matrix)matrix;
        params->filter = (dlp_filter)filter;
        params->full_range = flags[0];
        params->bgr = flags[1];
        call.chroma_planes = PyTuple_Size(place.inputs) - 1;
        result = call.chroma_planes <= 2
                     ? apply(place, preprocess_work, &call, ONE_RESULT)
                     : PyErr_Format(error_class(DLP_INVALID_ARGUMENT), "chroma has at most 2 planes");
    }
    PyMem_Free((void *)params->regions);
    return result;
}

static PyObject *map_boxes(dlp_frame_transform transform, PyObject *given) {
    PyObject *boxes = read_items(given, "boxes");
    PyObject *list = boxes ? PyList_New(PyTuple_Size(boxes)) : NULL;
    for (Py_ssize_t i = 0; list && i < PyTuple_Size(boxes); i++) {
        dlp_box box = {0};
        const bool is_read =
            PyArg_Parse(PyTuple_GetItem(boxes, i), "(ffff)", &box.left, &box.top, &box.right, &box.bottom);
        box = dlp_box_to_frame(transform, box);
        put_in_list(&list, i,
                    is_read ? Py_BuildValue("(ffff)", box.left, box.top, box.right, box.bottom) : NULL);
    }
    Py_XDECREF(boxes);
    return list;
}

static PyObject *boxes_to_frame(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *boxes = NULL;
    PyObject *frame_shape = NULL;
    PyObject *geometry = NULL;
    dlp_ints dims;
    dlp_shape shape;
    dlp_preprocess_params params = {0};
    dlp_frame_transform transform;
    PyObject *result = NULL;
    if (PyArg_ParseTuple(args, "OOO!", &boxes, &frame_shape, &PyTuple_Type, &geometry) &&
        read_ints(frame_shape, "frame_shape", &dims) && read_geometry(geometry, &params) &&
        succeeded(dlp_shape_from_range(dims.values, dims.count, &shape)) &&
        succeeded(dlp_preprocess_transform(shape, &params, 0, &transform)))
        result = map_boxes(transform, boxes);
    PyMem_Free((void *)params.regions);
    return result;
}

static PyObject *to_device(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"array", "device", NULL};
    PyObject *array = NULL;
    PyObject *name = Py_None;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|O:to_device", names, &array, &name))
        return NULL;
    device_object *device = find_device(name);
    PyObject *copy = device ? copy_array(array, device) : NULL;
    Py_XDECREF((PyObject *)device);
    return copy;
}

static PyObject *from_dlpack(PyObject *Py_UNUSED(module), PyObject *source) {
    return as_tensor(source) ? Py_NewRef(source) : import_dlpack(source);
}

static PyMethodDef functions[] = {
    {"slice", slice, METH_VARARGS, NULL},
    {"crop", crop, METH_VARARGS, NULL},
    {"split", split, METH_VARARGS, NULL},
    {"split_sizes", split_sizes, METH_VARARGS, NULL},
    {"resize", resize, METH_VARARGS, NULL},
    {"preprocess", preprocess, METH_VARARGS, NULL},
    {"boxes_to_frame", boxes_to_frame, METH_VARARGS, NULL},
    {"to_device", WITH_KEYWORDS(to_device),
     "to_device(array, device=None)\n--\n\nA dense copy of any array, as a Tensor on the device."},
    {"from_dlpack", from_dlpack, METH_O,
     "from_dlpack(source, /)\n--\n\nA Tensor on cpu that shares the memory of another library's tensor."},
    {0},
};

bool add_operators(PyObject *module) {
    return PyModule_AddFunctions(module, functions) == 0;
}
