#include "support/folder.h"

#include "support/expect.h"

#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

bool path_exists(const char *path) {
    return access(path, F_OK) == 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)walk;
    return type == FTW_DP ? rmdir(path) : remove(path);
}

void remove_folder(const char *path) {
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    EXPECT(!path_exists(path), "%s could not be removed", path);
}
