// The tensor cores' loops give the same bits with every instruction set that
// this processor has. The PTX tests check the fastest version against the rule.

#include "cpu/exec/matrices/TensorCore.h"

#include <gtest/gtest.h>

#include <random>

using namespace gantry::cpu::ptx;

namespace {

std::vector<uint32_t> multiply(const TensorCore &core, DataType factor,
                               DataType sum, std::vector<uint32_t> words) {
  const uint16_t m = 16, n = 8, k = 256 / factor.bits;
  Matrices matrices = {m,
                       n,
                       k,
                       std::vector<float>(size_t{m} * k),
                       std::vector<float>(size_t{n} * k),
                       std::vector<float>(size_t{m} * n),
                       std::vector<double>(size_t{2} * (m + n) * k + 8),
                       std::vector<int32_t>(size_t{m + n} * k)};
  const Fragment d = {Fragment::Accumulator, sum, m, n};
  core.unpack({Fragment::A, factor, m, k}, words.data(), matrices.a.data());
  core.unpack({Fragment::B, factor, n, k}, &words[128], matrices.b.data());
  core.unpack(d, &words[192], matrices.sums.data());
  const bool isHalf = sum == kF16;
  core.accumulate({8, 24, -132, -14, -14, isHalf ? 10 : 23, isHalf}, matrices);
  core.pack(d, matrices.sums.data(), words.data());
  return words;
}

TEST(TensorCore, AllVersionsAgree) {
  if (TensorCore::versions().size() < 2)
    GTEST_SKIP() << "this processor has one version";
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  for (const DataType factor : std::vector<DataType>{kF16,
                                                     {DataType::Bfloat, 16},
                                                     {DataType::Tf32, 32},
                                                     {DataType::E4m3, 8},
                                                     {DataType::E5m2, 8},
                                                     {DataType::Signed, 4},
                                                     {DataType::Unsigned, 8}})
    for (unsigned round = 0; round < 100; ++round) {
      // In some rounds a bit of each exponent is clear, so that all are finite.
      std::vector<uint32_t> words(320);
      for (uint32_t &word : words)
        word = random() & (round % 4 < 2 ? 0xbfbfbfbf : UINT32_MAX);
      // In half of those, they are of ordinary size too.
      for (uint32_t &word : words)
        word |= round % 8 < 2 ? 0x30003000 : 0;
      const DataType sum = round % 2 == 0 ? kF32 : kF16;
      const auto wanted = multiply(TensorCore::get(), factor, sum, words);
      for (const TensorCore &core : TensorCore::versions())
        ASSERT_EQ(multiply(core, factor, sum, words), wanted) << round;
    }
}

} // namespace
