// Places each workgroup buffer as far into its window as an unchecked run has
// it into the block's memory, so that the low bits of addresses are the same.

#include "cpu/exec/check/WorkgroupLayout.h"

#include "cpu/exec/check/WorkgroupShadow.h"

namespace gantry::cpu::check {

void WorkgroupLayout::place(const KernelCall &call,
                            const ModuleInfo &moduleInfo) {
  perBlock = moduleInfo.sharedBuffers.size() + 1;
  count = call.clusterBlocks() * perBlock;
  if (memory.size() < count * kWindowBytes)
    memory = Mapping::withLowBitsZero(count * kWindowBytes, 0, 0);

  const size_t staticBytes = call.kernel.staticSharedBytes;
  const auto startOfNext = [&] {
    return start() + windows.size() * kWindowBytes;
  };
  windows.clear();
  for (uint32_t rank = 0; rank < call.clusterBlocks(); ++rank) {
    const size_t first = rank * WorkgroupShadow::kBytesInBlock;
    windows.push_back(
        {{startOfNext() + call.kernel.dynamicSharedOffset(),
          call.dynamicSharedBytes, Extent::Kind::DynamicWorkgroup},
         first + (staticBytes + 3) / 4 * 4});
    for (const simt::SharedBuffer &buffer : moduleInfo.sharedBuffers) {
      // A buffer that does not fit belongs to another kernel of the module.
      const bool fits = buffer.offset + buffer.bytes <= staticBytes;
      windows.push_back(
          {{startOfNext() + buffer.offset, fits ? buffer.bytes : 0,
            Extent::Kind::Workgroup, 0, buffer.name},
           first + buffer.offset});
    }
  }
}

void WorkgroupLayout::closeBlock(uint32_t rank) {
  for (Window &window : std::span(windows).subspan(rank * perBlock, perBlock)) {
    window.extent.bytes = 0;
    window.hasExited = true;
  }
}

size_t WorkgroupLayout::relocate(const Kernel &kernel,
                                 const ModuleInfo &moduleInfo, size_t offset) {
  if (offset >= kernel.staticSharedBytes)
    return offset;
  size_t window = 0;
  for (const simt::SharedBuffer &buffer : moduleInfo.sharedBuffers) {
    window += kWindowBytes;
    if (offset - buffer.offset < buffer.bytes &&
        std::ranges::count(buffer.kernels, kernel.name) != 0)
      return window + offset;
  }
  return offset;
}

} // namespace gantry::cpu::check
