/* Emulated floats, with no LLVM on the link line. */

#include "Check.h"

#include "gantry/apfloat.h"

enum { kHalf = 0, kOne = 0x3c00, kTwo = 0x4000 };

int main(void) {
  listen();
  CHECK(_mlir_apfloat_add(999, kOne, kOne) == 0);
  CHECK_ERROR("format number 999");
  CHECK(_mlir_apfloat_convert_to_int(kHalf, 65, 0, kOne) == 0);
  CHECK_ERROR("integers of width 65");

  CHECK(_mlir_apfloat_add(kHalf, kOne, kOne) == kTwo);
  CHECK(_mlir_apfloat_compare(kHalf, kTwo, kOne) == 2);
  printApFloat(kHalf, _mlir_apfloat_divide(kHalf, kOne, kTwo));
  CHECK_PRINTED("0.5");
  return 0;
}
