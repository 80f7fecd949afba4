// Implements cuSPARSE's status codes, the argument checks that all products
// share, and the queueing of jobs.

#include "cpu/api/cusparse/Library.h"

#include "cpu/device/FloatEnvironment.h"
#include "cpu/exec/check/BufferShadow.h"
#include "cpu/exec/check/CheckedRun.h"
#include "runtime/support/os/Fork.h"
#include "runtime/support/process/Checking.h"

#include <thread>

namespace gantry::cpu::cusparse {
namespace {

cusparseStatus_t statusOf(int result) {
  switch (result) {
  case CUDA_ERROR_INVALID_VALUE:
  case CUDA_ERROR_INVALID_HANDLE:
    return CUSPARSE_STATUS_INVALID_VALUE;
  case CUDA_ERROR_NOT_SUPPORTED:
    return CUSPARSE_STATUS_NOT_SUPPORTED;
  case CUDA_ERROR_OUT_OF_MEMORY:
    return CUSPARSE_STATUS_INSUFFICIENT_RESOURCES;
  case CUDA_ERROR_NOT_INITIALIZED:
  case CUDA_ERROR_DEINITIALIZED:
  case CUDA_ERROR_INVALID_CONTEXT:
    return CUSPARSE_STATUS_NOT_INITIALIZED;
  default:
    return CUSPARSE_STATUS_EXECUTION_FAILED;
  }
}

void checkUse(const check::Operation &operation,
              const check::MemoryAccess &access) {
  const std::shared_ptr<check::Buffer> buffer =
      check::findBuffer(access.address);
  if (!buffer)
    fail(check::explainInvalidAddress(access));
  check::Spans unwritten;
  if (const auto error = check::ShadowAccessor(buffer, operation)
                             .checkAndRecordRange(access, unwritten))
    fail(*error);
  if (!unwritten.empty())
    fail("never written: ",
         check::MemoryAccess{access.kind, access.address + unwritten[0].offset,
                             unwritten[0].bytes}
             .describeIn(*buffer));
}

} // namespace

cusparseStatus_t statusOfFailure() {
  try {
    throw;
  } catch (const ApiError &error) {
    if (!ForkWatch::inChild())
      cuda::log(error.what());
    return statusOf(error.result);
  } catch (const std::exception &) {
    return CUSPARSE_STATUS_ALLOC_FAILED;
  }
}

void requireCurrent(int device) {
  const int current = cuda::currentDevice();
  valid(current == device, "the handle is for device ", device,
        ", but the current context is on device ", current);
}

void requireAligned(const void *start, size_t bytes, const char *what) {
  valid(reinterpret_cast<uintptr_t>(start) % bytes == 0, what, " at ", start,
        " must be aligned to ", bytes, " bytes");
}

Matrix denseMatrix(int64_t rows, int64_t cols, int64_t ld, void *values,
                   cudaDataType type, cusparseOrder_t order) {
  int64_t entries = 0;
  valid(rows >= 0 && cols >= 0 && ld >= cols &&
            !__builtin_mul_overflow(rows, ld, &entries),
        "a dense matrix cannot have those sizes");
  supported(order == CUSPARSE_ORDER_ROW && ld == cols,
            "the CPU device takes only packed row-major matrices");
  valid(bytesOf(type) != 0, "cuSPARSE does not have that element type");
  requireAligned(values, bytesOf(type), "the values");
  return {Matrix::Format::Dense, type, rows, cols, entries, values};
}

Factor factorOf(const Matrix &matrix, cusparseOperation_t op) {
  const bool conjugates = op == CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE;
  supported(!conjugates || isComplex(matrix.type),
            "only a complex matrix can be conjugated");
  return {matrix, op != CUSPARSE_OPERATION_NON_TRANSPOSE, conjugates};
}

void requireSizes(const Product &p) {
  const Factor c = {p.c};
  valid(p.a.width() == p.b.height() && p.a.height() == c.height() &&
            p.b.width() == c.width(),
        "the sizes do not match: after any transposition, ", p.a.height(), 'x',
        p.a.width(), " times ", p.b.height(), 'x', p.b.width(), " into ",
        c.height(), 'x', c.width());
}

void requireTypes(const Product &p, std::initializer_list<Types> list,
                  const char *accepted) {
  supported(
      p.a.type == p.b.type &&
          std::ranges::count(list, Types{p.a.type, p.c.type, p.compute}) != 0,
      "these types, with that compute type, are not supported; it takes ",
      accepted);
}

Job &Job::add(const Range &range, const char *what) {
  if (range.bytes == 0)
    return *this;
  const auto region =
      cuda::driver().devices.memory.find(range.start, range.bytes);
  valid(region && region->holds(range.start, range.bytes), "the ", range.bytes,
        " bytes at ", static_cast<const void *>(range.start), ", of ", what,
        ", are not all in one allocation or registered range");
  const bool isReadOnly =
      region && region->kind == Memory::Kind::RegisteredReadOnly;
  valid(!range.isWritten || !isReadOnly, what, " is read-only");
  ranges.push_back(range);
  return *this;
}

Job &Job::reads(const void *start, size_t bytes, const char *what) {
  return add({static_cast<const char *>(start), bytes, false}, what);
}

Job &Job::writes(void *start, size_t bytes, const char *what) {
  return add({static_cast<const char *>(start), bytes, true}, what);
}

Job &Job::reads(const Matrix &m, const char *what) {
  return reads(m.outer, m.outerCount() * m.indexBytes, what)
      .reads(m.inner, m.entries * m.indexBytes, what)
      .reads(m.values, m.valueCount() * bytesOf(m.type), what);
}

Job &Job::updates(const Product &p) {
  if (p.beta != 0.)
    reads(p.c, "the result");
  return writes(p.c.values, p.c.valueCount() * bytesOf(p.c.type), "the result");
}

Job &Job::uses(void *start, size_t bytes) {
  workspace = {static_cast<char *>(start), bytes};
  return writes(start, bytes, "the workspace");
}

Position Job::enqueue(const std::shared_ptr<Queue> &on,
                      std::function<void()> work) const {
  DeviceSet &devices = cuda::driver().devices;
  std::shared_ptr<const check::Operation> operation;
  if (isChecking())
    operation = std::make_shared<check::Operation>(
        check::Operation::Kind::Launch, name, on->device);
  else
    check::noteUncheckedLaunch();
  auto run = [&devices, operation, name = name, device = on->device,
              ranges = ranges, workspace = workspace, work = std::move(work)] {
    std::this_thread::sleep_for(
        std::chrono::milliseconds(settings().cpuKernelDelayMs));
    if (devices.faultOf(device))
      return;
    const DefaultFloatEnvironment environment;
    try {
      if (operation) {
        operation->awaitTurn();
        for (const Range &range : ranges)
          checkUse(*operation, {range.isWritten ? check::Access::Write
                                                : check::Access::Read,
                                range.start, range.bytes});
      }
      std::ranges::fill(workspace, '\xa5');
      work();
    } catch (const std::exception &error) {
      devices.noteFault(
          device, {Fault::Kind::Stopped, concat(name, ": ", error.what())});
    }
  };
  return devices.queues.submit(on, std::move(run));
}

void Job::submit(std::function<void()> work) {
  DriverCore &driver = cuda::driver();
  if (!driver.captures.intercepts(*queue)) {
    enqueue(queue, std::move(work));
    return;
  }
  Command command = {
      name, [job = *this, work = std::move(work)](
                const std::shared_ptr<Queue> &on) { job.enqueue(on, work); }};
  for (const Range &range : ranges)
    command.uses(driver.devices.memory, range.start);
  driver.captures.add(*queue, std::move(command));
}

void Job::submitAndWait(std::function<void()> work) {
  cuda::driver().captures.checkStreamWait(*queue);
  cuda::driver().waitFor(queue->device, enqueue(queue, std::move(work)));
  check::noteDriverWait();
}

} // namespace gantry::cpu::cusparse

const char *cusparseGetErrorName(cusparseStatus_t status) {
  switch (status) {
#define NAME(word)                                                             \
  case CUSPARSE_STATUS_##word:                                                 \
    return "CUSPARSE_STATUS_" #word;
    NAME(SUCCESS)
    NAME(NOT_INITIALIZED)
    NAME(ALLOC_FAILED)
    NAME(INVALID_VALUE)
    NAME(EXECUTION_FAILED)
    NAME(NOT_SUPPORTED)
    NAME(INSUFFICIENT_RESOURCES)
#undef NAME
  default:
    return "unrecognized error code";
  }
}

const char *cusparseLtGetErrorName(cusparseStatus_t status) {
  return cusparseGetErrorName(status);
}
