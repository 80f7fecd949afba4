// Implements CUDA's error names, and the log that says why recent calls failed.

#include "cpu/api/cuda/DriverApi.h"

#include <cstring>

namespace gantry::cpu::cuda {
namespace {

struct Log {
  static constexpr size_t kMaxLines = 100;
  std::mutex mutex;
  std::deque<std::string> lines;
  /// How many lines have ever been written.
  CUlogIterator end = 0;
};

Log &theLog() {
  static Log &instance = *new Log;
  return instance;
}

constexpr bool same(Status status, CUresult result) {
  return static_cast<unsigned>(status) == result;
}

static_assert(
    same(Status::InvalidValue, CUDA_ERROR_INVALID_VALUE) &&
    same(Status::OutOfMemory, CUDA_ERROR_OUT_OF_MEMORY) &&
    same(Status::NotInitialized, CUDA_ERROR_NOT_INITIALIZED) &&
    same(Status::Deinitialized, CUDA_ERROR_DEINITIALIZED) &&
    same(Status::InvalidDevice, CUDA_ERROR_INVALID_DEVICE) &&
    same(Status::InvalidImage, CUDA_ERROR_INVALID_IMAGE) &&
    same(Status::InvalidHandle, CUDA_ERROR_INVALID_HANDLE) &&
    same(Status::IllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS) &&
    same(Status::Assert, CUDA_ERROR_ASSERT) &&
    same(Status::AlreadyRegistered,
         CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED) &&
    same(Status::NotRegistered, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED) &&
    same(Status::StackError, CUDA_ERROR_HARDWARE_STACK_ERROR) &&
    same(Status::MisalignedAddress, CUDA_ERROR_MISALIGNED_ADDRESS) &&
    same(Status::LaunchFailed, CUDA_ERROR_LAUNCH_FAILED) &&
    same(Status::IllegalState, CUDA_ERROR_ILLEGAL_STATE) &&
    same(Status::CaptureUnsupported, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) &&
    same(Status::CaptureInvalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED) &&
    same(Status::CaptureMerge, CUDA_ERROR_STREAM_CAPTURE_MERGE) &&
    same(Status::CaptureUnmatched, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED) &&
    same(Status::CaptureUnjoined, CUDA_ERROR_STREAM_CAPTURE_UNJOINED) &&
    same(Status::CaptureIsolation, CUDA_ERROR_STREAM_CAPTURE_ISOLATION) &&
    same(Status::CaptureImplicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) &&
    same(Status::CaptureWrongThread, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD) &&
    same(Status::CapturedEvent, CUDA_ERROR_CAPTURED_EVENT) &&
    same(Status::NotSupported, CUDA_ERROR_NOT_SUPPORTED));

} // namespace

void log(std::string line) {
  Log &log = theLog();
  const std::lock_guard lock(log.mutex);
  log.lines.push_back(std::move(line));
  ++log.end;
  if (log.lines.size() > Log::kMaxLines)
    log.lines.pop_front();
}

CUresult cuLogsDumpToMemoryBody(CUlogIterator *iterator, char *buffer,
                                size_t *size, unsigned flags) {
  require(buffer && output(size) != 0 && flags == 0, CUDA_ERROR_INVALID_VALUE,
          "cuLogsDumpToMemory needs a buffer, and no flags");
  Log &log = theLog();
  const std::lock_guard lock(log.mutex);
  const size_t unread =
      std::min<size_t>(log.lines.size(), log.end - (iterator ? *iterator : 0));
  std::string text;
  for (size_t i = log.lines.size() - unread; i < log.lines.size(); ++i)
    text += log.lines[i] + '\n';
  text.erase(0, text.size() - std::min(text.size(), *size - 1));
  std::memcpy(buffer, text.c_str(), text.size() + 1);
  *size = text.size();
  if (iterator)
    *iterator = log.end;
  return CUDA_SUCCESS;
}

/// Only the results that this device can give have names.
CUresult cuGetErrorNameBody(CUresult result, const char **name) {
#define ROW(code)                                                              \
  {                                                                            \
    code, #code                                                                \
  }
  static constexpr std::pair<CUresult, const char *> names[] = {
      ROW(CUDA_SUCCESS),
      ROW(CUDA_ERROR_ASSERT),
      ROW(CUDA_ERROR_CAPTURED_EVENT),
      ROW(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE),
      ROW(CUDA_ERROR_DEINITIALIZED),
      ROW(CUDA_ERROR_FILE_NOT_FOUND),
      ROW(CUDA_ERROR_HARDWARE_STACK_ERROR),
      ROW(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED),
      ROW(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED),
      ROW(CUDA_ERROR_ILLEGAL_ADDRESS),
      ROW(CUDA_ERROR_ILLEGAL_STATE),
      ROW(CUDA_ERROR_INVALID_CLUSTER_SIZE),
      ROW(CUDA_ERROR_INVALID_CONTEXT),
      ROW(CUDA_ERROR_INVALID_DEVICE),
      ROW(CUDA_ERROR_INVALID_HANDLE),
      ROW(CUDA_ERROR_INVALID_IMAGE),
      ROW(CUDA_ERROR_INVALID_PTX),
      ROW(CUDA_ERROR_INVALID_VALUE),
      ROW(CUDA_ERROR_LAUNCH_FAILED),
      ROW(CUDA_ERROR_MISALIGNED_ADDRESS),
      ROW(CUDA_ERROR_NOT_FOUND),
      ROW(CUDA_ERROR_NOT_INITIALIZED),
      ROW(CUDA_ERROR_NOT_READY),
      ROW(CUDA_ERROR_NOT_SUPPORTED),
      ROW(CUDA_ERROR_OUT_OF_MEMORY),
      ROW(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT),
      ROW(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED),
      ROW(CUDA_ERROR_STREAM_CAPTURE_ISOLATION),
      ROW(CUDA_ERROR_STREAM_CAPTURE_MERGE),
      ROW(CUDA_ERROR_STREAM_CAPTURE_UNJOINED),
      ROW(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED),
      ROW(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED),
      ROW(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD),
      ROW(CUDA_ERROR_UNKNOWN),
      ROW(CUDA_ERROR_UNSUPPORTED_LIMIT)};
#undef ROW
  output(name) = nullptr;
  for (const auto &[code, text] : names)
    if (code == result)
      *name = text;
  return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/// The name stands for the description. The reason for a failure is in the log.
CUresult cuGetErrorStringBody(CUresult result, const char **text) {
  return cuGetErrorNameBody(result, text);
}

} // namespace gantry::cpu::cuda
