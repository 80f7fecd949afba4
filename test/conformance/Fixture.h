// Provides streams, kernels and memory for the driver tests that run on both
// vendors.

#ifndef GANTRY_TEST_GPU_CONFORMANCE_FIXTURE_H
#define GANTRY_TEST_GPU_CONFORMANCE_FIXTURE_H

#include "test/conformance/Calls.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace gantry::direct::call {

class DriverTest : public testing::Test {
protected:
  static constexpr size_t kCells = 16;

  void SetUp() override {
    enter();
    stream = createStream();
    other = createStream();
    event = createEvent();
    module = loadModule();
    store = functionOf(module, "store");
    accumulate = functionOf(module, "accumulate");
    cells = allocatePinned(kCells);
    std::fill_n(cells, kCells, 0);
    check(allocate(&total, sizeof(int)));
    // A first use may load a kernel, and so wait for the device.
    check(launch(store, stream, total, 0));
    check(launch(accumulate, stream, total, cells));
    check(synchronizeStream(stream));
  }

  /// HIP's streams are destroyed so that each test finds its hardware queues
  /// unused.
  void TearDown() override {
    EXPECT_EQ(synchronizeDevice(), Success);
    for (void *each : {stream, other})
      if (each) {
        EXPECT_EQ(destroyStream(each), Success);
      }
  }

  int readTotal(void *on) const {
    int value = -1;
    check(copy(&value, total, sizeof value, on));
    check(synchronizeStream(on));
    return value;
  }

  /// Makes `waiter` wait for what `awaited` has been given.
  static void order(void *awaited, void *waiter) {
    void *mark = createEvent();
    check(record(mark, awaited));
    check(wait(waiter, mark));
  }

  /// Captures what `work` submits to `stream`, and returns it as an executable
  /// graph.
  template <typename Work>
  void *capture(Work work) {
    void *graph = nullptr;
    check(beginCapture(stream, Global));
    work();
    check(endCapture(stream, &graph));
    return instantiate(graph);
  }

  void *stream = nullptr, *other = nullptr, *event = nullptr;
  void *module = nullptr, *store = nullptr, *accumulate = nullptr;
  /// This memory is pinned, so that the host sees what has run without a driver
  /// call.
  int *cells = nullptr;
  /// An int in device memory.
  void *total = nullptr;
};

} // namespace gantry::direct::call

#endif // GANTRY_TEST_GPU_CONFORMANCE_FIXTURE_H
