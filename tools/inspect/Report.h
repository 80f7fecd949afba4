// Prints the result, for people or as JSON. docs/gantry-inspect.md has both.

#ifndef GANTRY_TOOLS_INSPECT_REPORT_H
#define GANTRY_TOOLS_INSPECT_REPORT_H

#include "tools/inspect/Checks.h"

namespace gantry::inspect {

/// Each list is cut after `most` items. Unreadable files go to stderr.
void printText(const Process &process, const Findings &findings, size_t most);

void printJson(const Process &process, const Findings &findings);

} // namespace gantry::inspect

#endif // GANTRY_TOOLS_INSPECT_REPORT_H
