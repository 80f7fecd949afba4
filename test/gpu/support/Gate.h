// Holds up a stream for as long as a test likes, on any device.

#ifndef GANTRY_TEST_GPU_SUPPORT_GATE_H
#define GANTRY_TEST_GPU_SUPPORT_GATE_H

#include "test/gpu/support/AnyVendor.h"

#include <atomic>
#include <chrono>
#include <thread>

namespace gantry::direct {

/// A flag in registered memory, for the kernel `wait`. It opens by itself in
/// the end, so that a call which should not have blocked fails its test,
/// through isClosed, and does not hang it.
class Gate {
public:
  static constexpr std::chrono::milliseconds kBriefly{60}, kForGood{10'000};

  explicit Gate(std::chrono::milliseconds closedFor = kForGood)
      : word(takeWord()),
        opener([this, closedFor](const std::stop_token &stop) {
          const auto deadline = std::chrono::steady_clock::now() + closedFor;
          while (!stop.stop_requested() &&
                 std::chrono::steady_clock::now() < deadline)
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
          open();
        }) {}

  void *flag() const { return host::deviceAddress(word); }
  bool isClosed() const { return word->load() == 0; }
  void open() { word->store(1); }

private:
  /// Never reused or unregistered: that would wait for the device.
  static std::atomic<int> *takeWord() {
    static std::array<std::atomic<int>, 1024> words;
    static std::atomic<size_t> taken = [] {
      std::thread([] { host::pin(words.data(), sizeof words); }).join();
      return 0;
    }();
    return &words.at(taken++);
  }

  std::atomic<int> *word;
  std::jthread opener;
};

} // namespace gantry::direct

#endif // GANTRY_TEST_GPU_SUPPORT_GATE_H
