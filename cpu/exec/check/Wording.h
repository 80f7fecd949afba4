// Puts faulty accesses into words.

#ifndef GANTRY_CPU_EXEC_CHECK_WORDING_H
#define GANTRY_CPU_EXEC_CHECK_WORDING_H

#include "cpu/exec/check/Origins.h"

namespace gantry::cpu::check {

/// These name an asynchronous instruction, and the wait that ends it.
const char *nameOf(Site::Kind kind);
const char *nameOfWait(Site::Kind kind);

/// Returns the end of the message about a race on global memory, which says
/// what is missing. It goes by what the thread knows now.
const char *remedyFor(const Context &context, const Origin &origin,
                      uint32_t site);

/// Returns the report "race", "missing wait", "never written" or "absent lane".
std::string describe(const Context &context, const Origin &origin);

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_WORDING_H
