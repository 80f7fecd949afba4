// What only the CUDA wrapper does, on two CPU devices.

#include "test/gpu/support/Direct.h"
#include "test/gpu/wrapper/Fixture.h"

using namespace gantry;
using namespace gantry::test;

namespace {

using Cuda = WrapperTest;

TEST_F(Cuda, TheHostsContextIsPutBack) {
  std::thread([] {
    CUcontext theirs = nullptr, current = nullptr;
    direct::check(direct::api().cuDevicePrimaryCtxRetainFn(&theirs, 1));
    direct::check(direct::api().cuCtxSetCurrentFn(theirs));
    EXPECT_EQ(readBack(cellWith(2)), 2);
    direct::check(direct::api().cuCtxGetCurrentFn(&current));
    EXPECT_EQ(current, theirs);
  }).join();
}

TEST_F(Cuda, AmdModulesAreSentToTheOtherWrapper) {
  load(direct::readImage("gfx90a/kernels.hsaco"));
  EXPECT_ERROR("for an AMD code object, which needs libmlir_rocm_runtime.so");
}

} // namespace
