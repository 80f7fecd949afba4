// Copy kernels that move one item after another.

#include "runtime/support/Streaming.h"
#include "runtime/utils/CopyKernels.h"

#include <bit>
#include <cstring>

namespace gantry {
namespace {

/// Shorter items have too few whole cache lines to gain from streaming.
constexpr int64_t kLeastStreamedItem = 1024;

template <void Move(char *, const char *, int64_t)>
void copyItems(const Plane &plane, const char *from, char *to) {
  const auto [outer, inner, bytes, streams] = plane;
  for (int64_t i = 0; i < outer.size; ++i) {
    const char *source = from + i * outer.fromStep;
    char *target = to + i * outer.toStep;
    for (int64_t j = 0; j < inner.size; ++j)
      Move(target + j * inner.toStep, source + j * inner.fromStep, bytes);
  }
}

template <int Bytes>
void moveExactly(char *to, const char *from, int64_t) {
  std::memmove(to, from, Bytes);
}

/// Moves from Bytes to 2 * Bytes, as two pieces that may overlap.
template <int Bytes>
void moveBothEnds(char *to, const char *from, int64_t bytes) {
  char head[Bytes];
  char tail[Bytes];
  std::memcpy(head, from, Bytes);
  std::memcpy(tail, from + bytes - Bytes, Bytes);
  std::memcpy(to, head, Bytes);
  std::memcpy(to + bytes - Bytes, tail, Bytes);
}

void moveAny(char *to, const char *from, int64_t bytes) {
  std::memmove(to, from, bytes);
}

void moveStreaming(char *to, const char *from, int64_t bytes) {
  int64_t done = -reinterpret_cast<uintptr_t>(to) % kCacheLineBytes;
  std::memcpy(to, from, done);
  for (; done + kCacheLineBytes <= bytes; done += kCacheLineBytes)
    streamLine(to + done, from + done);
  std::memcpy(to + done, from + done, bytes - done);
}

} // namespace

CopyKernel itemKernel(const Plane &plane) {
  static constexpr CopyKernel exactly[] = {
      copyItems<moveExactly<1>>,  copyItems<moveExactly<2>>,
      copyItems<moveExactly<4>>,  copyItems<moveExactly<8>>,
      copyItems<moveExactly<16>>, copyItems<moveExactly<32>>};
  static constexpr CopyKernel bothEnds[] = {
      copyItems<moveBothEnds<2>>, copyItems<moveBothEnds<4>>,
      copyItems<moveBothEnds<8>>, copyItems<moveBothEnds<16>>,
      copyItems<moveBothEnds<32>>};

  const uint64_t bytes = plane.itemBytes;
  if (bytes < 64) {
    const int log = std::bit_width(bytes) - 1;
    return std::has_single_bit(bytes) ? exactly[log] : bothEnds[log - 1];
  }
  if (plane.streams && plane.itemBytes >= kLeastStreamedItem)
    return copyItems<moveStreaming>;
  return copyItems<moveAny>;
}

} // namespace gantry
