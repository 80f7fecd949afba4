/* The memref descriptors that generated code passes. Offsets, sizes and strides
 * count elements. One of rank n has n sizes and then n strides. */

#ifndef GANTRY_MEMREF_H
#define GANTRY_MEMREF_H

#include <stdint.h>

typedef struct GantryMemRef0d {
  void *allocated, *aligned;
  int64_t offset;
} GantryMemRef0d;

typedef struct GantryMemRef1d {
  void *allocated, *aligned;
  int64_t offset, size, stride;
} GantryMemRef1d;

typedef struct GantryUnrankedMemRef {
  int64_t rank;
  const void *descriptor;
} GantryUnrankedMemRef;

/* Applies X to the suffix of each type that a sparse tensor can hold. C32 and
 * C64 are complex, with parts of that width. */
#define GANTRY_VALUE_TYPES(X)                                                  \
  X(F64) X(F32) X(F16) X(BF16) X(I64) X(I32) X(I16) X(I8) X(C64) X(C32)

/* The same, and `index`. */
#define GANTRY_ELEMENT_TYPES(X) GANTRY_VALUE_TYPES(X) X(Ind)

#endif /* GANTRY_MEMREF_H */
