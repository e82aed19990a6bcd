/* Whether AddressSanitizer watches this build. It sees no fault in memory that the library reuses itself. */
#ifndef DLPRIM_BASE_SANITIZER_H
#define DLPRIM_BASE_SANITIZER_H

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define HAS_ADDRESS_SANITIZER 1
#else
#define HAS_ADDRESS_SANITIZER 0
#endif

#endif
