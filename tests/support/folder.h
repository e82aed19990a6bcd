#ifndef SUPPORT_FOLDER_H
#define SUPPORT_FOLDER_H

#include <stdbool.h>

bool path_exists(const char *path);

/* Removes the folder and all that is in it, if it is there. */
void remove_folder(const char *path);

#endif
