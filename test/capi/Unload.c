/* Gantry works on after a plug-in that holds a static component is closed. */

#include "Check.h"

#include <dlfcn.h>

int main(int argc, char **argv) {
  CHECK(argc == 2 && gantryCounter("async.tasks") == 0);
  void *plugIn = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  CHECK(plugIn != NULL);
  ((void (*)(void))dlsym(plugIn, "runOneTask"))();
  CHECK(dlclose(plugIn) == 0);
  CHECK(gantryCounter("async.tasks") == 1);
  return 0;
}
