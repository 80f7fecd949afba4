// Finds the cause of a general-protection fault, for which x86-64 gives no
// address. Either the address is non-canonical, or a vector instruction needs
// an alignment that it lacks.

#ifndef GANTRY_RUNTIME_SUPPORT_PROCESS_LINUX_PROTECTIONFAULT_H
#define GANTRY_RUNTIME_SUPPORT_PROCESS_LINUX_PROTECTIONFAULT_H

#include <cstdint>
#include <optional>
#include <ucontext.h>

namespace gantry {

/// Returns the address that the faulting instruction found misaligned, or
/// nothing if the address was non-canonical. A signal handler may call it.
std::optional<uintptr_t> misalignedAddress(const ucontext_t &context);

} // namespace gantry

#endif // GANTRY_RUNTIME_SUPPORT_PROCESS_LINUX_PROTECTIONFAULT_H
