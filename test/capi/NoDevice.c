/* A GPU wrapper with no device lets generated code run to its end. */

#include "Check.h"

#include "gantry/gpu.h"

int main(void) {
  listen();
  CHECK(mgpuStreamCreate() == NULL);
  CHECK_ERROR("GANTRY_DEVICE=gpu, but there is no");
  CHECK(mgpuMemAlloc(4, NULL, 0) == NULL);
  CHECK_ERROR("GANTRY_DEVICE=gpu");

  /* The host stores to a gpu.alloc host_shared unchecked. */
  int32_t *shared = mgpuMemAlloc(4000, NULL, 1);
  CHECK_ERROR("GANTRY_DEVICE=gpu");
  CHECK(shared && (uintptr_t)shared % 256 == 0 && shared[999] == 0);
  shared[999] = 1;

  mgpuMemFree(shared, NULL);
  mgpuStreamDestroy(NULL);
  mgpuModuleUnload(NULL);
  CHECK(errors.length == 0 && gantryCounter("gpu.allocations") == 0);
  return 0;
}
