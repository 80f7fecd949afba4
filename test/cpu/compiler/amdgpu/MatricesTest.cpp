// MFMA and WMMA against plain products, of numbers that every type holds
// exactly.

#include "test/cpu/compiler/amdgpu/Fixture.h"

using namespace gantry;
using namespace gantry::test;

namespace {

struct Product {
  const char *kernel;
  int size, depth, blocks = 1;
  /// The one block of A, and of B, that all use.
  int onlyA = -1, onlyB = -1;
};

class Matrices : public AmdgpuTest {
protected:
  void check(const Product &p) {
    auto a = randomValues<float>(p.blocks * p.size * p.depth, -7, 7);
    auto b = randomValues<float>(a.size(), -7, 7);
    auto d = randomValues<float>(p.blocks * p.size * p.size, -99, 99);
    std::vector<float> expected = d;
    for (size_t at = 0; at < d.size(); ++at) {
      const int block = at / (p.size * p.size), row = at / p.size % p.size,
                column = at % p.size;
      for (int k = 0; k < p.depth; ++k)
        expected[at] +=
            a[((p.onlyA < 0 ? block : p.onlyA) * p.size + row) * p.depth + k] *
            b[((p.onlyB < 0 ? block : p.onlyB) * p.depth + k) * p.size +
              column];
    }
    run("matrices", p.kernel, waveSize(), a, b, d);
    EXPECT_EQ(d, expected) << p.kernel;
  }

  const std::string chip = direct::hipChip();
};

TEST_F(Matrices, Mfma) {
  if (chip != "gfx90a" && chip != "gfx942")
    GTEST_SKIP() << "no kernels for " << chip;
  for (const Product &product :
       std::vector<Product>{{"f32_32x32x2", 32, 2},
                            {"f32_16x16x4", 16, 4},
                            {"f32_32x32x1", 32, 1, 2},
                            {"f32_16x16x1", 16, 1, 4},
                            {"f16_4x4x4", 4, 4, 16},
                            {"f16_32x32x8", 32, 8},
                            {"f16_16x16x16", 16, 16},
                            {"bf16_16x16x16", 16, 16},
                            {"f64_16x16x4", 16, 4},
                            {"broadcast", 16, 1, 4, 1, 2},
                            chip == "gfx90a" ? Product{"i8_16x16x16", 16, 16}
                                             : Product{"i8_16x16x32", 16, 32}})
    check(product);
  if (chip == "gfx942")
    for (const Product &product : std::vector<Product>{{"fp8_16x16x32", 16, 32},
                                                       {"bf8_32x32x16", 32, 16},
                                                       {"xf32_16x16x8", 16, 8}})
      check(product);
}

TEST_F(Matrices, Wmma) {
  if (!chip.starts_with("gfx11") && !chip.starts_with("gfx12"))
    GTEST_SKIP() << "no kernels for " << chip;
  for (const char *kernel :
       {"f16_16x16x16", "bf16_16x16x16", "i8_16x16x16", "half_sums"})
    check({kernel, 16, 16});
  if (chip.starts_with("gfx12"))
    check({"fp8_16x16x16", 16, 16});
  std::vector<int> out(32);
  run("matrices", "nibbles", 32, out);
  EXPECT_THAT(out, testing::Each(16 * -15));
}

TEST_F(Matrices, BitcodeThatNamesAnotherChipLoadsAsThatChip) {
  if (!direct::isCpuDevice())
    GTEST_SKIP() << "a GPU takes no bitcode";
  void *module = load(direct::readImage(
      chip == "gfx1100" ? "gfx90a/matrices.bc" : "gfx1100/matrices.bc"));
  EXPECT_THAT(takeErrors(), testing::IsEmpty());
  ASSERT_NE(module, nullptr);
  mgpuModuleUnload(module);
}

} // namespace
