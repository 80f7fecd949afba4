/* The macro that marks Gantry's C ABI. */

#ifndef GANTRY_EXPORT_H
#define GANTRY_EXPORT_H

#ifdef __cplusplus
#define GANTRY_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define GANTRY_EXPORT extern __attribute__((visibility("default")))
#endif

#endif /* GANTRY_EXPORT_H */
