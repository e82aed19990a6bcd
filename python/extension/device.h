/* dlprim.Device: a context, and the lock that lets one thread at a time use it. */
#ifndef DLPRIM_PYTHON_DEVICE_H
#define DLPRIM_PYTHON_DEVICE_H

#include "common.h"

typedef struct device_object {
    PyObject head;
    dlp_context *context;
    dlp_session *owner; /* if the context is a session's, which is then released in its place */
    bool is_host;
    PyThread_type_lock lock;
    int64_t fork_depth; /* of the process that it is known to work in */
} device_object;

bool add_devices(PyObject *module);

/* Takes over the context, or its owner, even on failure. */
device_object *adopt_context(dlp_context *context, dlp_session *owner);

/* A Device as it is, or the one that the process shares under a name. */
device_object *find_device(PyObject *name);
device_object *find_host_device(void);

/* False, with no exception, if a fork has spoilt it. Nothing that belongs to it may be released then. */
bool device_is_usable(device_object *device);

/* Releases the GIL and waits for the device. No Python code may run until end_call, which raises if the
 * status is a failure. */
PyThreadState *begin_call(device_object *device);
bool end_call(device_object *device, PyThreadState *thread, dlp_status status);

/* The same for a destructor, which has checked that the device is usable and cannot be interrupted. */
PyThreadState *begin_cleanup(device_object *device);

#endif
