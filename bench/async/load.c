/* Prints the seconds that it takes to load the library named by the argument. */

#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

int main(int argc, char **argv) {
  struct timespec before, after;
  timespec_get(&before, TIME_UTC);
  const void *library = argc == 2 ? dlopen(argv[1], RTLD_LAZY) : NULL;
  timespec_get(&after, TIME_UTC);
  if (!library) {
    fprintf(stderr, "%s\n", argc == 2 ? dlerror() : "name one library");
    return 1;
  }
  printf("%.9f\n", difftime(after.tv_sec, before.tv_sec) +
                       (double)(after.tv_nsec - before.tv_nsec) / 1e9);
  return 0;
}
