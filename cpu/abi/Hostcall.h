// The host's side of the hostcall protocol, by which AMD's device library
// prints. The device side is inlined in the kernel, and needs no translation.

#ifndef GANTRY_CPU_ABI_HOSTCALL_H
#define GANTRY_CPU_ABI_HOSTCALL_H

#include <cstdint>

namespace gantry::cpu::amdgpu {

/// Returns the hostcall buffer of one wave of this host thread's block.
void *hostcallBuffer(uint32_t wave);

/// Answers the wave's packet, if it has sent one. Returns a format to print
/// with no arguments, which lasts until the wave's next packet, or null. The
/// wave calls this while it waits for the answer, after all its lanes have
/// filled the packet.
const char *serveHostcall(uint32_t wave);

/// Forgets the packets of this host thread's block. A block that was cut short
/// may still hold one, for which the next block would wait for ever.
void resetHostcalls();

} // namespace gantry::cpu::amdgpu

#endif // GANTRY_CPU_ABI_HOSTCALL_H
