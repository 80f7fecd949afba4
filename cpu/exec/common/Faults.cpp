// Formats the messages of faults and of failed assertions.

#include "cpu/exec/common/Faults.h"

#include "runtime/support/Text.h"
#include "runtime/support/os/AddressSpace.h"
#include "runtime/support/process/Output.h"

namespace gantry::cpu {

std::string describeThread(Dim3 block, Dim3 thread) {
  return concat("block: [", join(block, ","), "], thread: [", join(thread, ","),
                ']');
}

Fault describeCrash(const Crash &crash) {
  const bool isMisaligned = crash.kind == Crash::Kind::Misaligned;
  // The processor tests alignment first, but a wild address is the worse fault.
  if (isMisaligned && readableBytes(crash.address) != 0)
    return {Fault::Kind::Misaligned,
            concat("access to the misaligned address ", crash.address)};
  if (isMisaligned || crash.kind == Crash::Kind::BadAddress)
    return {Fault::Kind::BadAddress, concat("access to ", crash.address)};
  if (crash.kind == Crash::Kind::NonCanonical)
    return {Fault::Kind::BadAddress,
            "access to an address far outside any memory"};
  return {Fault::Kind::Stopped, "a trap, or code marked unreachable"};
}

Fault describeCrashOfGang(const Crash &crash) {
  if (crash.kind != Crash::Kind::Trap)
    return describeCrash(crash);
  return {Fault::Kind::Stopped,
          "deadlock: a warp operation waits for lanes that are at a barrier"};
}

std::string orOneOfNext(const std::string &first, unsigned others) {
  return others == 0 ? first : concat(first, " or one of the next ", others);
}

Fault faultIn(const Kernel &kernel, Fault::Kind kind, std::string_view where,
              std::string_view what) {
  return {kind, concat('\'', kernel.name, "', ", where, ": ", what),
          Fault::Parts{kernel.name, std::string(what)}};
}

std::string reportAssertion(std::string_view where, const char *message,
                            const char *file, uint32_t line,
                            const char *function) {
  writeOutput(concat(file, ':', line, ": ", function, ": ", where,
                     " Assertion `", message, "` failed.\n"),
              OutputStream::Err);
  return concat(file, ':', line, ": ", message);
}

} // namespace gantry::cpu
