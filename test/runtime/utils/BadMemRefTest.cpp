// What a checked run says of a bad memref, and the odd ones that it accepts.

#include "gantry/process.h"
#include "test/runtime/utils/Checks.h"

#include <sys/mman.h>

using namespace gantry;
using namespace gantry::test;

namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int64_t kPageFloats = 1024;

/// Runs each test as a checked call, with four pages: a writable one, a hole, a
/// writable one and a read-only one.
class BadMemRef : public testing::Test {
protected:
  void SetUp() override {
    mprotect(pages + kPageFloats, 1, PROT_NONE);
    mprotect(pages + 3 * kPageFloats, 1, PROT_READ);
    ++process.checkedCalls;
    process.errorContext = &errors;
    process.errorHandler = [](const char *message, void *list) {
      static_cast<std::vector<std::string> *>(list)->emplace_back(message);
    };
  }

  void TearDown() override {
    --process.checkedCalls;
    process.errorHandler = nullptr;
    munmap(pages, kBytes);
    EXPECT_THAT(errors, testing::IsEmpty());
  }

  void expectError(const std::string &function, const std::string &cause) {
    EXPECT_THAT(
        std::exchange(errors, {}),
        ElementsAre(AllOf(HasSubstr(function + ':'), HasSubstr(cause))));
  }

  /// Gives the memref to every kind of entry point that reads one.
  void expectRefused(AnyMemRef bad, const std::string &cause) {
    const std::string output = outputOf([&] {
      ours().call("printMemrefF32", bad.rank, bad.descriptor);
      expectError("printMemrefF32", cause);
      ours().call("_mlir_ciface_printMemrefI32", &bad);
      expectError("printMemrefI32", cause);
      EXPECT_EQ(
          ours().call<int64_t>("_mlir_ciface_verifyMemRefF32", &bad, &bad), -1);
      expectError("verifyMemRefF32", cause);
      copy(bad, bad);
      expectError("memrefCopy", cause);
    });
    EXPECT_EQ(output, "");
  }

  static void copy(const AnyMemRef &source, const AnyMemRef &target) {
    ours().call("memrefCopy", int64_t{4}, &source, &target);
  }

  static constexpr size_t kBytes = 4 * kPageFloats * sizeof(float);
  GantryProcess &process = *ours().find<GantryProcess>("gantry_process_v1");
  float *const pages =
      static_cast<float *>(mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::vector<std::string> errors;
};

TEST_F(BadMemRef, Descriptors) {
  const Descriptor good(pages, 0, {3}, {1});
  expectRefused({1, nullptr}, "descriptor is null");
  expectRefused({1, pages + kPageFloats - 8}, "descriptor cannot be read");
  expectRefused({-1, good.words.data()}, "has rank -1");
  expectRefused({1 << 30, good.words.data()}, "has rank 1073741824");
  expectRefused(Descriptor(pages, 0, {0, -3}, {1, 1}).unranked,
                "negative size: [0, -3]");
  const void *null = nullptr;
  ours().call("_mlir_ciface_printMemrefShapeF32", null);
  expectError("printMemrefShapeF32", "descriptor is null");
  ours().call("_mlir_ciface_printMemref2dF32", null);
  expectError("printMemref2dF32", "descriptor is null");
}

TEST_F(BadMemRef, Elements) {
  expectRefused(Descriptor(nullptr, 0, {3}, {1}).unranked, "null data pointer");
  expectRefused(Descriptor(nullptr, 2, {}, {}).unranked, "no memory at 0x8");
  expectRefused(Descriptor(pages, 0, {int64_t{1} << 50}, {1}).unranked,
                "element [1024] of");
  expectRefused(
      Descriptor(pages, 2 * kPageFloats + 8, {2, 4}, {-8, -1}).unranked,
      "element [1, 1] of");
  expectRefused(Descriptor(pages, 0, {4}, {INT64_MAX / 2}).unranked,
                "reaches beyond any address");
}

TEST_F(BadMemRef, Targets) {
  const Descriptor good(pages, 0, {3}, {1}),
      readOnly(pages, 3 * kPageFloats, {3}, {1});
  copy(readOnly.unranked, good.unranked);
  copy(good.unranked, readOnly.unranked);
  expectError("memrefCopy", "is read-only");
  copy(good.unranked, Descriptor(pages, 8, {3, 1}, {1, 1}).unranked);
  expectError("memrefCopy", "sizes [3], but the target has [3, 1]");
  ours().call("_mlir_ciface_stdSortF32", uint64_t{3}, readOnly.words.data());
  expectError("stdSortF32", "is read-only");
  const Descriptor integers(pages, 3 * kPageFloats / 2, {3},
                            {1}); // Of 8 bytes each.
  ours().call("_mlir_ciface_shuffle", integers.words.data(), nullptr);
  expectError("shuffle", "is read-only");
}

TEST_F(BadMemRef, OddButValid) {
  const Descriptor empty(nullptr, 0, {3, 0}, {1, 1});
  copy(empty.unranked, empty.unranked);
  pages[2 * kPageFloats + 1] = 7;
  copy(Descriptor(pages, 0, {2, 2}, {2 * kPageFloats, 1}).unranked,
       Descriptor(pages, 8, {2, 2}, {2, 1}).unranked);
  EXPECT_EQ(pages[11], 7);
  const Descriptor noData(nullptr, 0, {3}, {1});
  EXPECT_THAT(outputOf([&] {
                ours().call("_mlir_ciface_printMemrefShapeF32",
                            &noData.unranked);
              }),
              HasSubstr("sizes = [3]"));
}

} // namespace
