// The processor raises one fault for a misaligned address and for a wild one.

#include "runtime/support/process/CrashGuard.h"

#include <cstdint>
#include <gtest/gtest.h>

#if defined(__linux__) && defined(__x86_64__)

namespace gantry {
namespace {

constexpr uintptr_t kWild = uintptr_t{1} << 53;

/// Each of these loads from `base + 2 * index + 64`, with its own encoding.
using Load = void (*)(uintptr_t base, uintptr_t index);
#define LOAD(instruction)                                                      \
  [](uintptr_t base, uintptr_t index) {                                        \
    asm volatile("mov %0, %%r13; mov %1, %%r9; " instruction                   \
                 :                                                             \
                 : "a"(base), "c"(index)                                       \
                 : "r9", "r13", "rdx", "xmm0", "memory");                      \
  }

void expectToldApart(Load load) {
  alignas(64) static char memory[256];
  const auto start = reinterpret_cast<uintptr_t>(memory);
  const auto crashOf = [&](uintptr_t index) {
    return runGuarded([&] { load(start, index); })
        .value_or(Crash{Crash::Kind::Abandoned});
  };
  EXPECT_EQ(crashOf(2).kind, Crash::Kind::Misaligned);
  EXPECT_EQ(crashOf(2).address, memory + 68);
  EXPECT_EQ(crashOf(kWild).kind, Crash::Kind::NonCanonical);
  EXPECT_EQ(crashOf(kWild + 2).kind, Crash::Kind::NonCanonical);
}

TEST(CrashGuard, TellsAWildAddressFromAMisalignedOne) {
  expectToldApart(LOAD("movaps 64(%%rax,%%rcx,2), %%xmm0"));
  expectToldApart(LOAD("movdqa 64(%%r13,%%r9,2), %%xmm0"));
  expectToldApart(LOAD("lea -960(%%rax,%%rcx,2), %%rdx; "
                       "pshufb 1024(%%rdx), %%xmm0"));
  if (__builtin_cpu_supports("avx")) {
    expectToldApart(LOAD("vmovaps 64(%%rax,%%rcx,2), %%xmm0"));
    expectToldApart(LOAD("vmovaps 64(%%r13,%%r9,2), %%xmm0"));
  }
  if (__builtin_cpu_supports("avx512f"))
    expectToldApart(LOAD("vmovaps 64(%%r13,%%r9,2), %%zmm0"));
}

TEST(CrashGuard, AScalarAccessIsNeverMisaligned) {
  const Load load = LOAD("mov 64(%%rax,%%rcx,2), %%rdx");
  const auto crash = runGuarded([&] { load(kWild, 0); });
  EXPECT_TRUE(crash && crash->kind == Crash::Kind::NonCanonical);
}

} // namespace
} // namespace gantry

#endif
