/* DEFLATE (RFC 1951), for data that the build itself compressed. It checks nothing. */
#ifndef DLPRIM_BASE_INFLATE_H
#define DLPRIM_BASE_INFLATE_H

#include <stddef.h>
#include <stdint.h>

/* Gives the number of bytes written. */
size_t dlpi_inflate(const uint8_t *stream, char *plain);

#endif
