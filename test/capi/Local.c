/* Local LIBRARY...: under RTLD_LOCAL, the control functions of each act on the
 * first, which is libmlir_c_runner_utils. */

#include "Check.h"

#include "gantry/utils.h"

#include <dlfcn.h>

#define IN(library, name) ((__typeof__(&(name)))dlsym(library, #name))

int main(int argc, char **argv) {
  void *utils = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  CHECK(utils && argc > 2);
  for (int i = 2; i < argc; ++i) {
    void *other = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
    CHECK(other && IN(other, gantryCounter) != IN(utils, gantryCounter));
    IN(other, gantrySetErrorHandler)(keepError, &errors);
    IN(other, gantrySetPrintSink)(keepPrinted, &printed);

    IN(utils, printI64)(7);
    CHECK_PRINTED("7");
    IN(utils, _mlir_ciface_stdSortI64)(1, &(GantryMemRef1d){0});
    CHECK(IN(other, gantryLastError)(NULL, 0) + 1 == errors.length);
    CHECK(IN(other, gantryCounter)("errors") == i - 1);
    forget(&errors);

    IN(other, gantryClearLastError)();
    CHECK(IN(utils, gantryLastError)(NULL, 0) == 0);
    IN(utils, gantrySetErrorHandler)(NULL, NULL);
    IN(utils, gantrySetPrintSink)(NULL, NULL);
  }
  return 0;
}
