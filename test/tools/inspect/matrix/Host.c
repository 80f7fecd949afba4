/* host local|global PLUGIN...: loads each plugin and calls it. */

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
  const int scope = strcmp(argv[1], "global") == 0 ? RTLD_GLOBAL : RTLD_LOCAL;
  for (int i = 2; i < argc; ++i) {
    void *plugin = dlopen(argv[i], RTLD_NOW | scope);
    void *entry = plugin ? dlsym(plugin, "__mlir_execution_engine_init") : NULL;
    if (!entry) {
      fputs(dlerror(), stderr);
      return 1;
    }
    ((void (*)(void))entry)();
  }
}
