// The vendor-neutral core of the CPU device's two driver APIs, CUDA's
// (cpu/api/cuda) and HIP's (cpu/api/hip). It holds the objects behind their
// handles, and enforces the rules on which both vendors' documentation agrees.
// It is strict: a call that they forbid fails, even if it could have worked.

#ifndef GANTRY_CPU_API_COMMON_DRIVERCORE_H
#define GANTRY_CPU_API_COMMON_DRIVERCORE_H

#include "cpu/api/common/Captures.h"
#include "cpu/api/common/Handles.h"
#include "cpu/compiler/simt/Form.h"
#include "cpu/device/DeviceSet.h"
#include "runtime/image/Format.h"

namespace gantry::cpu {

/// The object behind an event handle. `mutex` guards the fields after it.
struct Event {
  int device = 0;
  bool isTimed = false;
  std::mutex mutex;
  /// Where the event was last recorded. It is complete once this has passed.
  Position position;
  /// When the queue reached a timed event. Each recording allocates its own,
  /// since an earlier recording may still be queued.
  std::shared_ptr<std::chrono::steady_clock::time_point> time;
  /// A recording in a captured stream sets this, and clears `position`.
  std::optional<CapturedEvent> captured;
};

/// The object behind a function handle. `program` owns `kernel`.
struct Function {
  int device = 0;
  std::shared_ptr<const Program> program;
  const Kernel *kernel = nullptr;
  std::atomic<int> dynamicSharedLimit = 0;
  /// The registers and local memory that a thread would use on a GPU. They are
  /// known only if the module was a cubin.
  unsigned registers = 0, localBytes = 0;
  /// The percentage of the L1 cache that the program would like as shared
  /// memory, or -1 for no preference.
  std::atomic<int> carveout = -1;
};

/// The object behind a module handle.
struct Module {
  /// Returns the handle of the function with this name, or null.
  void *find(const char *name) const;

  int device = 0;
  std::shared_ptr<const Program> program;
  /// The functions' handles, in the order of the program's kernels.
  std::vector<void *> functions;
};

/// The arguments of a launch call, before they have been checked.
struct LaunchRequest {
  Dim3 grid, block;
  unsigned sharedBytes;
  /// At most one is set: `params` points to each kernel argument, and `extra`
  /// is a list of options that gives them already packed.
  void **params, **extra;
};

/// The ways in which the vendors' launch calls differ.
struct LaunchRules {
  Dim3 maxGrid, maxBlock;
  /// The value that ends the list LaunchRequest::extra.
  void *endOfExtra;
  /// The error for a block with more threads than its kernel allows.
  Status overKernelLimit;
};

inline constexpr const char *kDeviceName = "Gantry CPU device";

/// The state of one driver API. CUDA and HIP each have an instance, and so
/// devices of their own; neither is ever destroyed. Any thread may call it. Its
/// methods throw an ApiError for a bad argument, and those that wait or query
/// also throw the device's sticky error.
class DriverCore {
public:
  /// A replacement for DeviceSet::launch, with which a driver API can queue
  /// work of its own around a kernel.
  using Launcher = void (*)(const std::shared_ptr<Queue> &,
                            std::shared_ptr<const Program>, KernelCall);

  /// Creates an API's instance, unless it already exists. `Api` is a type that
  /// stands for the API. Its kReusesStreamHandles says whether a destroyed
  /// stream's handle can be given out again while its work is pending.
  template <typename Api>
  static void start() {
    startIn(
        slotOf<Api>, Api::kReusesStreamHandles,
        []() -> CaptureMode & {
          thread_local CaptureMode mode = CaptureMode::Global;
          return mode;
        },
        [] { slotOf<Api>.isExiting.store(true); });
  }

  /// Returns an API's instance. Throws before `start`, in a forked child, and
  /// once the process is exiting.
  template <typename Api>
  static DriverCore &of() {
    return startedIn(slotOf<Api>);
  }

  /// Returns the instances that have been started.
  static std::vector<DriverCore *> all();

  /// Throws unless a device has this number.
  void requireDevice(int device) const;
  /// Throws the device's sticky error, if it has one. As on a GPU, once a
  /// kernel has faulted, every later call that uses the device reports that
  /// fault.
  void checkStickyError(int device);
  /// Waits for all the device's work, flushes the kernels' output, and checks
  /// for a sticky error.
  void synchronize(int device);

  /// Returns at once. The stream's pending work still runs.
  void destroyStream(const void *stream);
  bool isIdle(const std::shared_ptr<Queue> &queue);
  void waitForStream(const std::shared_ptr<Queue> &queue);
  void waitFor(int device, const Position &position);
  void *createEvent(int device, bool isTimed);
  void record(const void *event, const std::shared_ptr<Queue> &queue);
  /// Records the event so that it completes after all the work that the device
  /// has now, on any stream.
  void recordDevice(const void *event, int device);
  /// Makes the queue's later work wait for the event's latest recording.
  void submitWait(const std::shared_ptr<Queue> &queue, const void *event);
  /// Whether the event's latest recording has yet to complete. Unlike
  /// isEventComplete, this does not count as a query, so it is allowed during a
  /// capture.
  bool isEventPending(const void *event);
  bool isEventComplete(const void *event);
  void waitForEvent(const void *event);
  /// Returns the time between two events, or nothing if either has yet to
  /// complete.
  std::optional<float> millisecondsBetween(const void *from, const void *to);

  void *allocate(int device, size_t bytes, Memory::Kind kind);
  /// If `readOnly` is not given, the range is registered as read-only unless
  /// all its pages are writable.
  void registerHost(int device, void *start, size_t bytes,
                    std::optional<bool> readOnly);
  /// Like the real drivers, these three first wait for the whole device.
  void free(void *start);
  void freePinned(void *start);
  void unregisterHost(void *start);
  /// Queues a copy. If either side is pageable host memory, the call has
  /// finished with that memory when it returns, unless the stream is being
  /// captured.
  void copy(const std::shared_ptr<Queue> &queue, void *to, const void *from,
            size_t bytes);
  void fill(const std::shared_ptr<Queue> &queue, void *to, uint8_t value,
            size_t count);
  void fill(const std::shared_ptr<Queue> &queue, void *to, uint16_t value,
            size_t count);
  void fill(const std::shared_ptr<Queue> &queue, void *to, uint32_t value,
            size_t count);

  /// Makes handles for a loaded program and its kernels, and returns the
  /// module's. `sharedLimit` is how many bytes of shared memory, static and
  /// dynamic together, a kernel may use until the program raises its limit.
  void *addModule(int device, std::shared_ptr<const Program> program,
                  int sharedLimit);
  /// Whether the range lies within a global of a loaded module.
  bool isInGlobal(const char *start, size_t bytes);
  /// Waits for the whole device first.
  void unloadModule(const void *module);
  /// Checks a launch against the vendor's rules, and packs the kernel's
  /// arguments. The caller may amend the result before it calls `launch`.
  KernelCall prepareLaunch(const Queue &queue, const Function &function,
                           const LaunchRequest &request,
                           const LaunchRules &rules);
  /// Queues the kernel, or adds it to the graph if the queue is being captured.
  void launch(const std::shared_ptr<Queue> &queue,
              const std::shared_ptr<Function> &function, KernelCall call,
              Launcher launcher = nullptr);

  void *instantiate(const void *graph, unsigned long long flags);
  void launchGraph(const void *executable, const std::shared_ptr<Queue> &queue);

  DeviceSet devices;
  Captures captures;
  Handles<Queue> streams;
  Handles<Event> events{"event"};
  Handles<Module> modules{"module"};
  Handles<Function> functions{"function"};
  Handles<Graph> graphs{"graph"};
  Handles<ExecutableGraph> executableGraphs{"executable graph"};

private:
  struct Slot {
    std::once_flag once;
    std::atomic<DriverCore *> driver;
    std::atomic<bool> isExiting;
  };
  template <typename Api>
  static inline Slot slotOf;

  static void startIn(Slot &slot, bool reusesStreamHandles,
                      CaptureMode &(*threadMode)(), void (*atExit)());
  static DriverCore &startedIn(const Slot &slot);
  DriverCore(bool reusesStreamHandles, CaptureMode &(*threadMode)());

  /// Adds this instance to `all`, through which the test controls, such as
  /// gantryCpuHold, reach it.
  void registerForHolds();
  bool isPast(int device, const Position &position);
  /// Returns the event's position for the host to query or wait for. Throws if
  /// a capture forbids that.
  Position positionForHost(Event &event);
};

/// Returns all the readable memory from `start` on. The calls that load a
/// module take no size, so the image's own headers must say where it ends.
std::string_view imageAt(const void *start);

/// Returns the bitcode at the start of `image`, or throws Status::InvalidImage.
std::string_view wholeBitcode(std::string_view image);

/// Compiles the bitcode at the start of `image`, with the given compiler front
/// end. Any failure is thrown as Status::InvalidImage.
std::shared_ptr<const Program> compileBitcode(
    std::string_view language, std::string_view image,
    const std::function<simt::Form(std::string_view, llvm::LLVMContext &)>
        &frontEnd);

} // namespace gantry::cpu

#endif // GANTRY_CPU_API_COMMON_DRIVERCORE_H
