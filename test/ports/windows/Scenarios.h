/* A test program is a list of scenarios, of which its argument picks one. */

#ifndef GANTRY_TEST_PORTS_WINDOWS_SCENARIOS_H
#define GANTRY_TEST_PORTS_WINDOWS_SCENARIOS_H

#include "test/capi/Check.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

struct Scenario {
  const char *name;
  void (*run)(void);
};

#define SCENARIOS(...)                                                         \
  int main(int count, char **arguments) {                                      \
    const struct Scenario all[] = {__VA_ARGS__};                               \
    for (size_t i = 0; count == 2 && i < ARRAYSIZE(all); ++i)                  \
      if (strcmp(arguments[1], all[i].name) == 0)                              \
        return all[i].run(), 0;                                                \
    return 2;                                                                  \
  }
#define OF(function) {#function, function}

/* Runs `body` on that many of Windows' own threads at once, to their end. */
static inline void onThreads(int count, LPTHREAD_START_ROUTINE body) {
  HANDLE threads[MAXIMUM_WAIT_OBJECTS];
  for (int i = 0; i < count; ++i)
    threads[i] = CreateThread(NULL, 0, body, NULL, 0, NULL);
  CHECK(WaitForMultipleObjects(count, threads, TRUE, INFINITE) == 0);
}

#endif /* GANTRY_TEST_PORTS_WINDOWS_SCENARIOS_H */
