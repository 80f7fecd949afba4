// Instructions that involve one lane.

#include "test/cpu/compiler/amdgpu/Fixture.h"

#include <cmath>

using namespace gantry::test;
using testing::_;
using testing::FloatNear;
using testing::IsNan;

namespace {

using Scalars = AmdgpuTest;

uint32_t field(int64_t x, uint32_t offset, uint32_t width, bool isSigned) {
  if (width == 0)
    return 0;
  const int64_t bits = x >> offset & ((int64_t{1} << width) - 1);
  return isSigned && bits >> (width - 1) ? bits - (int64_t{1} << width) : bits;
}

int64_t dot(uint32_t x, uint32_t y, unsigned width, bool isSigned) {
  int64_t sum = 0;
  for (unsigned at = 0; at < 32; at += width)
    sum += int64_t{static_cast<int32_t>(field(x, at, width, isSigned))} *
           static_cast<int32_t>(field(y, at, width, isSigned));
  return sum;
}

TEST_F(Scalars, BytePermutations) {
  std::vector<uint32_t> words = {0x03020100, 0x04050607, 0x0b0a0908,
                                 0xff0d0c01};
  run("scalars", "bytes", words.size(), words);
  EXPECT_THAT(words, testing::ElementsAre(0x3322b100, 0x447566f7, 0xff0000ff,
                                          0xffff00b1));
}

TEST_F(Scalars, IntegerInstructionsOnRandomWords) {
  auto in = randomValues<uint32_t>(3 * 256, INT32_MIN, INT32_MAX);
  in[2] = UINT32_MAX - 1; // So that one sum is clamped.
  std::vector<uint32_t> out(6 * 256);
  run("scalars", "integers", 256, in, out);
  for (int t = 0; t < 256; ++t) {
    const uint32_t x = in[3 * t], y = in[3 * t + 1], z = in[3 * t + 2];
    ASSERT_THAT(
        std::vector(&out[6 * t], &out[6 * t] + 6),
        testing::ElementsAreArray<uint32_t>(
            {field(x, y % 32, z % 32, false),
             field(static_cast<int32_t>(x), y % 32, z % 32, true),
             static_cast<uint32_t>((uint64_t{x} << 32 | y) >> 8 * (z % 4)),
             static_cast<uint32_t>(
                 std::min<int64_t>(dot(x, y, 8, false) + z, UINT32_MAX)),
             static_cast<uint32_t>(dot(x, y, 4, false) + z),
             static_cast<uint32_t>(dot(x, y, 8, true) + z)}))
        << t;
  }
}

TEST_F(Scalars, FloatInstructionsAtTheirEdges) {
  std::vector<float> in = {-2.75F, 6, -1e-20F, 2051, INFINITY, NAN},
                     out(8 * in.size());
  std::vector<int> negativeNormalOrInfinite = {0x208};
  run("scalars", "floats", in.size(), in, negativeNormalOrInfinite, out);
  const auto row = [&](int t) {
    return std::vector(&out[8 * t], &out[8 * t] + 8);
  };
  EXPECT_THAT(row(0), ElementsAre(0.25, -0.6875, 2, 1, -2.75, -2.75, -4.5,
                                  FloatNear(1, 1e-5)));
  EXPECT_THAT(row(1), ElementsAre(0, 0.75, 3, 0, 6, 6, 13, FloatNear(0, 1e-5)));
  EXPECT_THAT(row(2), ElementsAre(std::nextafter(1.F, 0.F), _, -66, 1, -1e-20F,
                                  0, 1, _));
  EXPECT_THAT(row(3), ElementsAre(0, _, 12, 0, 6, 2050, 4101, _));
  EXPECT_THAT(row(4),
              ElementsAre(IsNan(), INFINITY, 0, 1, 6, INFINITY, _, IsNan()));
  EXPECT_THAT(row(5),
              ElementsAre(IsNan(), IsNan(), 0, 0, -2.75, IsNan(), _, IsNan()));
}

TEST_F(Scalars, TheModeRegisterDirectsRounding) {
  std::vector<float> f = {1, 0x1p-40F, 0, 0, 0};
  std::vector<double> d = {1, 0x1p-80, 0, 0, 0};
  run("scalars", "directed", 1, f, d);
  EXPECT_THAT(f, ElementsAre(_, _, 1 + 0x1p-23F, 1 - 0x1p-24F, 1 + 0x1p-23F));
  EXPECT_THAT(d, ElementsAre(_, _, 1, 1 + 0x1p-52, 1 + 0x3p-52));
}

TEST_F(Scalars, SizesComeFromBothRecords) {
  std::vector<int> out(4);
  run("scalars", "sizes", 70, out);
  EXPECT_THAT(out, ElementsAre(70, 70, 70, waveSize()));
}

} // namespace
