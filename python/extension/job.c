#include "job.h"

static dlp_status work_and_wait(const job *call, const operand *operands, int32_t input_count,
                                dlp_tensor *tensors) {
    dlp_context *context = call->device->context;
    dlp_tensor *outputs = tensors + input_count;
    dlp_status status = call->out ? bind_operand(call->device, call->out, outputs) : DLP_OK;
    for (int32_t i = 0; status == DLP_OK && i < input_count; i++)
        status = bind_operand(call->device, &operands[i], &tensors[i]);
    if (status == DLP_OK)
        status = call->work(context, tensors, call->params, outputs);
    return status == DLP_OK ? dlp_finish(context) : status;
}

static PyObject *collect(const job *call, dlp_tensor *outputs) {
    const int32_t count = call->out ? 0 : call->output_count;
    PyObject *list = PyList_New(count);
    for (int32_t i = 0; list && i < count; i++) {
        PyObject *tensor = adopt_tensor(call->device, &outputs[i]);
        put_in_list(&list, i, tensor && call->gives_numpy ? tensor_to_numpy(tensor) : Py_XNewRef(tensor));
        Py_XDECREF(tensor);
    }
    return list;
}

static PyObject *perform_in(const job *call, operand *operands, int32_t input_count, dlp_tensor *tensors) {
    for (int32_t i = 0; i < input_count; i++)
        if (!read_input(PyTuple_GetItem(call->inputs, i), call->device, &operands[i]))
            return NULL;
    PyThreadState *thread = begin_call(call->device);
    if (!thread || !end_call(call->device, thread, work_and_wait(call, operands, input_count, tensors)))
        return NULL;
    return collect(call, tensors + input_count);
}

PyObject *perform(const job *call) {
    const int32_t input_count = (int32_t)PyTuple_Size(call->inputs);
    const size_t tensor_count = (size_t)input_count + (size_t)call->output_count;
    operand *operands = PyMem_Calloc((size_t)input_count, sizeof *operands);
    dlp_tensor *tensors = PyMem_Calloc(tensor_count, sizeof *tensors);
    PyObject *results =
        operands && tensors ? perform_in(call, operands, input_count, tensors) : PyErr_NoMemory();
    for (size_t i = 0; tensors && i < tensor_count; i++)
        dlp_tensor_release(&tensors[i]);
    for (int32_t i = 0; operands && i < input_count; i++)
        release_operand(&operands[i]);
    PyMem_Free(tensors);
    PyMem_Free(operands);
    return results;
}

static dlp_status copy_work(dlp_context *context, const dlp_tensor *inputs, void *Py_UNUSED(params),
                            dlp_tensor *outputs) {
    return dlp_copy(context, inputs, outputs);
}

static PyObject *perform_one(job call, const operand *out) {
    call.output_count = 1;
    call.out = out;
    PyObject *list = perform(&call);
    PyObject *result = list ? Py_NewRef(out ? Py_None : PyList_GetItem(list, 0)) : NULL;
    Py_XDECREF(list);
    return result;
}

static PyObject *copy_to(PyObject *array, device_object *device, const operand *out) {
    PyObject *inputs = PyTuple_Pack(1, array);
    PyObject *copy =
        inputs ? perform_one((job){.device = device, .work = copy_work, .inputs = inputs}, out) : NULL;
    Py_XDECREF(inputs);
    return copy;
}

/* OpenCL cannot write the host's memory, so the result is brought there and copied. */
static PyObject *perform_through_host(job call, const operand *out) {
    call.gives_numpy = false;
    PyObject *result = perform_one(call, NULL);
    PyObject *brought = result ? tensor_on_host(result) : NULL;
    PyObject *done = brought ? copy_to(brought, as_tensor(brought)->device, out) : NULL;
    Py_XDECREF(brought);
    Py_XDECREF(result);
    return done;
}

PyObject *perform_into(job call, PyObject *out) {
    if (out == Py_None)
        return perform_one(call, NULL);
    operand target = {0};
    PyObject *done = NULL;
    if (read_output(out, call.device, &target))
        done = call.device->is_host || target.view.buffer ? perform_one(call, &target)
                                                          : perform_through_host(call, &target);
    release_operand(&target);
    Py_XDECREF(done);
    return done ? Py_NewRef(out) : NULL;
}

PyObject *copy_array(PyObject *array, device_object *device) {
    const tensor_object *tensor = as_tensor(array);
    if (!tensor || tensor->device->is_host || tensor->device == device)
        return copy_to(array, device, NULL);
    if (device->is_host)
        return download_tensor(tensor, device);
    PyObject *brought = tensor_on_host(array);
    PyObject *copy = brought ? copy_to(brought, device, NULL) : NULL;
    Py_XDECREF(brought);
    return copy;
}
