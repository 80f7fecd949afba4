// Extracts the PTX or bitcode that the CPU device can run from an image that a
// client loads as a CUDA module or library.

#ifndef GANTRY_CPU_API_CUDA_IMAGES_H
#define GANTRY_CPU_API_CUDA_IMAGES_H

#include "cpu/abi/Program.h"
#include "cpu/compiler/ptx/syntax/Cubin.h"

#include <cuda.h>

#include <functional>

namespace gantry::cpu::cuda {

/// Owns a copy of the PTX or the bitcode of an image. Each failure is an
/// ApiError.
class Image {
public:
  Image() = default;
  /// `readable` begins with PTX, bitcode, a cubin or a fatbin.
  explicit Image(std::string_view readable);

  /// Compiles the code. Each call makes a Program with globals of its own.
  std::shared_ptr<const Program> compile() const;

  /// The registers and local memory of each kernel. It is empty unless the
  /// image is a cubin.
  ptx::ResourcesByKernel resources;

private:
  std::string code;
  bool isBitcode = false;
};

/// Returns a file's contents.
std::string readImage(const char *path);

CUmodule addModule(int device, const Image &image,
                   std::shared_ptr<const Program> program);

struct JitOptions {
  unsigned count;
  CUjit_option *names;
  void **values;
};

/// Runs `load`, and writes the text of its error to the log that the options
/// give, if any.
void withErrorLog(JitOptions options, const std::function<void()> &load);

} // namespace gantry::cpu::cuda

#endif // GANTRY_CPU_API_CUDA_IMAGES_H
