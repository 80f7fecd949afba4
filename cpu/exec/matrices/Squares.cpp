// Implements ldmatrix and stmatrix for an unchecked run. One register of a warp
// has the same bytes as the eight rows of a square, so each row is one copy.

#include "cpu/exec/matrices/Squares.h"

#include "cpu/abi/Ptx.h"
#include "cpu/abi/PtxMatrices.h"

#include <cstring>

namespace gantry::cpu::ptx {
namespace {

constexpr unsigned kRows = 8, kRowBytes = 16;

/// Returns the row whose address has these low 32 bits.
char *rowAt(const void *shared, uint32_t low) {
  const auto offset =
      static_cast<int32_t>(low - reinterpret_cast<uintptr_t>(shared));
  return const_cast<char *>(static_cast<const char *>(shared)) + offset;
}

template <unsigned Count, bool IsTransposed>
void loadSquares(const void *shared, uint32_t *words, simt::LaneMask lanes) {
  uint32_t addresses[Count * kRows];
  std::memcpy(addresses, words, sizeof addresses);
  for (unsigned row = 0; row < Count * kRows; ++row)
    if (lanes >> row & 1)
      std::memcpy(words + 4 * row, rowAt(shared, addresses[row]), kRowBytes);
  for (unsigned square = 0; IsTransposed && square < Count; ++square)
    transposeSquare(words + square * kWarpSize);
}

template <unsigned Count, bool IsTransposed>
void storeSquares(const void *shared, uint32_t *words, simt::LaneMask lanes) {
  uint32_t *squares = words + kWarpSize;
  for (unsigned square = 0; IsTransposed && square < Count; ++square)
    transposeSquare(squares + square * kWarpSize);
  for (unsigned row = 0; row < Count * kRows; ++row)
    if (lanes >> row & 1)
      std::memcpy(rowAt(shared, words[row]), squares + 4 * row, kRowBytes);
}

template <unsigned Count>
simt::CollectiveFunction transferOf(bool loads, bool isTransposed) {
  if (loads)
    return isTransposed ? loadSquares<Count, true> : loadSquares<Count, false>;
  return isTransposed ? storeSquares<Count, true> : storeSquares<Count, false>;
}

} // namespace

void transposeSquare(uint32_t *words) {
  // Three perfect shuffles transpose it, and compilers vectorise each of them.
  constexpr size_t half = kRows * kRows / 2;
  uint16_t elements[2 * half], shuffled[2 * half];
  std::memcpy(elements, words, sizeof elements);
  for (unsigned round = 0; round < 3; ++round) {
    for (size_t i = 0; i < half; ++i) {
      shuffled[2 * i] = elements[i];
      shuffled[2 * i + 1] = elements[half + i];
    }
    std::memcpy(elements, shuffled, sizeof elements);
  }
  std::memcpy(words, elements, sizeof elements);
}

simt::CollectiveFunction squareTransfer(bool loads, unsigned count,
                                        bool isTransposed) {
  if (count == 4)
    return transferOf<4>(loads, isTransposed);
  return (count == 2 ? transferOf<2> : transferOf<1>)(loads, isTransposed);
}

} // namespace gantry::cpu::ptx
