// What only the CPU device can show: its strictness, counts of objects, failed
// calls, and two devices.

#include "gantry/cpu_device.h"
#include "test/cuda/sparse/Fixture.h"

using namespace gantry::test;

namespace {

using OnCpu = WrapperTest;

void destroyEnvironments() {
  mgpuDestroySparseEnv();
  mgpuDestroySparseLtEnv();
}

/// A death test starts afresh, so it reads the setting.
#define EXPECT_STOP(setting, statements, message)                              \
  EXPECT_EXIT(                                                                 \
      {                                                                        \
        putenv(const_cast<char *>(setting));                                   \
        statements;                                                            \
      },                                                                       \
      testing::ExitedWithCode(1), message)

void multiplyWithIndices(Layout layout, const std::vector<int64_t> &outer,
                         const std::vector<int64_t> &inner) {
  Small s({layout});
  mgpuMemcpy(s.a.outer, encode(Bits32, outer).data(), 4 * outer.size(),
             s.stream);
  mgpuMemcpy(s.a.inner, encode(Bits32, inner).data(), 4 * inner.size(),
             s.stream);
  s.multiply();
}

TEST_F(OnCpu, BadIndicesFaultTheDevice) {
  const char *unchecked = "GANTRY_CHECK=0";
  EXPECT_STOP(unchecked, multiplyWithIndices(Csr, {}, {0, 3}),
              "'gpu.spmv' failed on the device.*entry 1 is in column 3, but "
              "the matrix has 3");
  EXPECT_STOP(unchecked, multiplyWithIndices(Csr, {0, 2, 2}, {}),
              "the positions go from 0 to 2, but there are 3 entries");
  EXPECT_STOP(unchecked, multiplyWithIndices(Coo, {1, 0}, {}),
              "the rows of a COO matrix must not decrease");
}

void multiplyUnpruned() {
  Bench bench;
  const Dense m = bench.matrix(16, 16, F16);
  const Placed a = bench.forLt(m, F16, true), b = bench.forLt(m, F16),
               c = bench.forLt(m, F16);
  bench.multiplyLt(a, b, c, bench.planLt(a, b, c, 0));
}

TEST_F(OnCpu, AnUnprunedMatrixFaultsTheDevice) {
  EXPECT_STOP("GANTRY_CHECK=0", multiplyUnpruned(),
              "more than half of the 4 values from row 0, column 0");
}

void addToUnwritten() {
  Small s;
  s.y.handle = mgpuCreateDnVec(2, s.allocate(8), F32, s.stream);
  s.multiply();
}

void readWithoutWaiting() {
  Small s;
  mgpuStreamSynchronize(s.stream);
  s.multiply();
  std::ignore = Bench().holds(s.y.values, "8 bytes.");
}

TEST_F(OnCpu, CheckedRunsSeeProducts) {
  EXPECT_STOP("GANTRY_CHECK=1", addToUnwritten(),
              "gantry: never written: read of 8 bytes.*in cusparseSpMV");
  EXPECT_STOP("GANTRY_CHECK=1", readWithoutWaiting(),
              "unordered streams.*which cusparseSpMV writes");
}

/// With slow kernels or copies, each of these is wrong unless the core knows of
/// the product. They exit with 1 if all is well.
void multiplyOnAFreshStream() {
  Small s;
  void *fresh = mgpuStreamCreate();
  mgpuSpMV(Plain, s.a.handle, s.x.handle, s.y.handle, F32, nullptr, fresh);
  finish(fresh);
  _exit(static_cast<bool>(s.yIs({6, 7})));
}

void freeInPlaceOfWaiting() {
  Small s;
  auto *y = static_cast<float *>(mgpuMemAlloc(8, nullptr, 1));
  y[0] = y[1] = 0;
  s.y.handle = mgpuCreateDnVec(2, y, F32, s.stream);
  s.multiply();
  mgpuMemFree(s.x.values, s.stream);
  _exit(y[0] == 5 && y[1] == 6);
}

TEST_F(OnCpu, MissingOrderIsSuppliedAsForALaunch) {
  EXPECT_STOP("GANTRY_CPU_HOLD=1", multiplyOnAFreshStream(), "^$");
  EXPECT_STOP("GANTRY_CPU_HOLD=1", freeInPlaceOfWaiting(), "^$");
}

TEST_F(OnCpu, RefusesWhatNvidiaDoesNotPromise) {
  Small s;
  const Dense one(1, 1, {1}), square = s.matrix(6, 6, F32);
  const auto ask = [&](const Placed &a, const Placed &x, Type type,
                       Op op = Plain) {
    mgpuSpMV(op, a.handle, x.handle, x.handle, type, nullptr, s.stream);
  };
  ask(s.sparse(one, I32, {}), s.vector({1}, I32), I32);
  EXPECT_ERROR("CUSPARSE_STATUS_NOT_SUPPORTED (10)\n  these types");
  const Placed blocks = s.sparse(square, F32, {Bsr, Bits32, Bits32, 3});
  ask(blocks, s.vector(Numbers(6)), F32, Transposed);
  EXPECT_ERROR("a BSR matrix cannot be transposed");
  void *row = s.dense(one, C32).handle;
  mgpuSpMMBufferSize(Plain, Conjugated, s.sparse(one, C32, {}).handle, row, row,
                     C32, s.stream);
  EXPECT_ERROR("a B of one row cannot be conjugated");
  void *dense = s.dense(square).handle;
  mgpuSDDMMBufferSize(Plain, Plain, dense, dense, blocks.handle, F32, s.stream);
  EXPECT_ERROR("SDDMM needs CSR, or BSR whose blocks");

  float pageable = 0;
  ask(s.sparse(one, F32, {}),
      {s.own(mgpuDestroyDnVec, mgpuCreateDnVec(1, &pageable, F32, s.stream)),
       nullptr},
      F32);
  EXPECT_ERROR("not all in one allocation or registered range");
  mgpuSpMV(Plain, s.a.handle, s.x.handle, s.y.handle, F32, s.allocate(8),
           s.stream);
  EXPECT_ERROR("the workspace at");

  const Placed small = s.forLt(Dense(8, 8), F16);
  s.planLt(s.forLt(Dense(8, 8), F16, true), small, small, 0);
  EXPECT_ERROR("must be positive multiples of 16, not 8x8");
  const Placed bytes = s.forLt(Dense(32, 32), I8);
  s.planLt(s.forLt(Dense(32, 32), I8, true), bytes, bytes, 0);
  EXPECT_ERROR("with i8, B must be transposed");
}

TEST_F(OnCpu, SpGEMMAddsToAMatrixOfTheSamePattern) {
  Bench bench;
  const Placed a =
      bench.sparse({2, 2, {2, 0, 1, 3}}, F32, {Csr, Bits64, Bits64});
  const Placed c =
      bench.sparse({2, 2, {10, 0, 20, 30}}, F32, {Csr, Bits64, Bits64});
  mgpuSpGEMMCopy(bench.computeGemm(a, a, c, F32), Plain, Plain, a.handle,
                 a.handle, c.handle, F32, bench.stream);
  EXPECT_TRUE(bench.holds(c.values, encode(F32, {14, 25, 39})));
}

TEST_F(OnCpu, WorkGoesToTheDeviceOfItsStream) {
  destroyEnvironments();
  const auto handlesMade = [] { return gantryCpuCallCount("cusparseCreate"); };
  const uint64_t before = handlesMade();
  Small first({CooPairs});
  mgpuSetDefaultDevice(1);
  Small second({CooPairs});
  for (int device = 0; device < 2; ++device) {
    mgpuSetDefaultDevice(1 - device);
    first.multiply();
    second.multiply();
  }
  EXPECT_TRUE(first.yIs({11, 13}));
  EXPECT_TRUE(second.yIs({11, 13}));
  EXPECT_EQ(handlesMade() - before, 2);
}

TEST_F(OnCpu, AnyCallMayFailAndNothingIsLeft) {
  destroyEnvironments();
  for (uint64_t nth = 1, failures = 0;; ++nth) {
    std::string failed;
    {
      Small s({CooPairs});
      const Placed square = s.sparse({1, 1, {2}}, F32, {}),
                   empty = s.sparse({1, 1}, F32, {});
      const Placed a = s.forLt(Dense(8, 8), F32, true),
                   b = s.forLt(Dense(8, 8), F32), c = s.forLt(Dense(8, 8), F32);
      gantryCpuFailCall(nth, 999);
      s.multiply();
      s.computeGemm(square, square, empty, F32);
      s.multiplyLt(a, b, c, s.planLt(a, b, c, 2));
      failed = gantryCpuFailedCall() ? gantryCpuFailedCall() : "";
      gantryCpuFailCall(0, 0);
    }
    destroyEnvironments();
    const std::vector<std::string> errors = takeErrors();
    if (failed.empty()) {
      EXPECT_THAT(errors, testing::IsEmpty());
      EXPECT_GT(failures, 30);
      break;
    }
    // The object of a destroy call that was made to fail stays.
    static int64_t kept = 0;
    if (failed.find("estroy") != std::string::npos) {
      ++kept;
    } else if (failed.starts_with("cusparse")) {
      ++failures;
      ASSERT_THAT(errors, testing::Contains(HasSubstr(failed + " returned")));
    }
    ASSERT_EQ(gantryCpuLiveCount("sparse objects"), kept) << failed;
  }
}

} // namespace
