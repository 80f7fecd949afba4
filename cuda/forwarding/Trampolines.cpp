// Defines the driver's symbols, and binds each at its first call, as the
// dynamic loader binds a library's imports. A trampoline only jumps, so it
// serves any signature.

#include "cuda/forwarding/Forwarding.h"

#include "runtime/support/Error.h"
#include "runtime/support/process/ErrorPolicy.h"

#include <cuda.h>
#include <cudaTypedefs.h>

#include <atomic>
#include <optional>

namespace gantry::cuda {
namespace {

struct Symbol {
  const char *symbol, *name;
  int version;
};

constexpr Symbol kSymbols[] = {
#define X(index, symbol, name, version) {#symbol, #name, version},
#include <DriverSymbols.def>
#undef X
};

CUresult failForLackOfDriver() { return CUDA_ERROR_NO_DEVICE; }
CUresult failForLackOfFunction() { return CUDA_ERROR_NOT_SUPPORTED; }

std::optional<Library> tryToOpen() {
  try {
    return openForwardedDriver();
  } catch (const Error &error) {
    notify(error.what());
    return std::nullopt;
  }
}

/// NVIDIA's driver has the symbol itself. The CPU device has only
/// cuGetProcAddress.
void *findFunction(const Symbol &wanted) {
  static const std::optional<Library> driver = tryToOpen();
  if (!driver)
    return reinterpret_cast<void *>(failForLackOfDriver);
  void *function = driver->find<void *>(wanted.symbol);
  const auto get =
      driver->find<PFN_cuGetProcAddress_v12000>("cuGetProcAddress_v2");
  if (!function && get && driver->find<void *>("gantryCpuFinding"))
    get(wanted.name, &function, wanted.version, CU_GET_PROC_ADDRESS_DEFAULT,
        nullptr);
  if (function)
    return function;
  notify(concat("the CUDA driver has no ", wanted.symbol));
  return reinterpret_cast<void *>(failForLackOfFunction);
}

} // namespace

extern "C" {

[[gnu::used]] std::atomic<void *> gantryCudaBound[std::size(kSymbols)];

[[gnu::used]] void *gantryCudaBind(unsigned index) noexcept {
  return gantryCudaBound[index] = findFunction(kSymbols[index]);
}

} // extern "C"

} // namespace gantry::cuda

// A symbol passes its index in r11, which no argument uses. No function of the
// driver's has more than two arguments in floating-point registers.
asm(R"(
  .pushsection .text
gantryCudaDispatch:
  .cfi_startproc
  lea gantryCudaBound(%rip), %rax
  mov (%rax,%r11,8), %rax
  test %rax, %rax
  jz 1f
  jmp *%rax
1:
  .irp register, rdi, rsi, rdx, rcx, r8, r9
  push %\register
  .cfi_adjust_cfa_offset 8
  .endr
  sub $24, %rsp
  .cfi_adjust_cfa_offset 24
  movq %xmm0, (%rsp)
  movq %xmm1, 8(%rsp)
  mov %r11d, %edi
  call gantryCudaBind
  movq (%rsp), %xmm0
  movq 8(%rsp), %xmm1
  add $24, %rsp
  .cfi_adjust_cfa_offset -24
  .irp register, r9, r8, rcx, rdx, rsi, rdi
  pop %\register
  .cfi_adjust_cfa_offset -8
  .endr
  jmp *%rax
  .cfi_endproc
)"
#define X(index, symbol, name, version)                                        \
  ".globl " #symbol "\n.type " #symbol ", @function\n" #symbol                 \
  ": endbr64\nmov $" #index ", %r11d\njmp gantryCudaDispatch\n"
#include <DriverSymbols.def>
#undef X
    ".popsection");
