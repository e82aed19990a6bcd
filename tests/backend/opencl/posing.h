/* Contexts on the test driver. */
#ifndef OPENCL_POSING_H
#define OPENCL_POSING_H

#include "backend/opencl/driver/driver.h"
#include "support/suite.h"

#include <string.h>

#define ON_TEST_DRIVER(...) ((dlp_context_options){.opencl_library = TEST_DRIVER, __VA_ARGS__})

#define EXPECT_MENTION(text, words) EXPECT(strstr(text, words), "\"%s\" does not mention \"%s\"", text, words)

/* On the best of the devices that the driver is posing as. */
static inline dlp_context *posed_context(void) {
    dlp_context *context = NULL;
    EXPECT_OK(dlp_context_create(&ON_TEST_DRIVER(.device = "opencl"), &context));
    return context;
}

/* Releases the driver's last context, which must have kept within the pose's limits and left nothing. */
static inline void release_posed(dlp_context *context) {
    release_applied();
    dlp_context_release(context);
    EXPECT(test_driver.record.refusals == 0, "%" PRId64 " calls broke a limit", test_driver.record.refusals);
    EXPECT(test_driver.record.live_objects == 0, "%" PRId64 " OpenCL objects leaked",
           test_driver.record.live_objects);
}

#endif
