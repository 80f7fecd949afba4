/* Prints the milliseconds that dlopen takes in a process with only libc. */

#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(int argc, char **argv) {
  const double start = milliseconds();
  if (argc != 2 || !dlopen(argv[1], RTLD_LAZY)) {
    fprintf(stderr, "%s\n",
            argc != 2 ? "usage: utils-load LIBRARY" : dlerror());
    return 1;
  }
  printf("%f\n", milliseconds() - start);
  return 0;
}
