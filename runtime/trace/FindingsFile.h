// Writes the JSON list that GANTRY_FINDINGS asks for. All the libraries of a
// process share one file. These functions do nothing if the setting is unset,
// or in a forked child. Any thread may call them. It must hold no lock, since a
// failure goes to the error policy.

#ifndef GANTRY_RUNTIME_TRACE_FINDINGSFILE_H
#define GANTRY_RUNTIME_TRACE_FINDINGSFILE_H

#include <string_view>

namespace gantry {

/// Creates the file with an empty list, unless the process has done so. Call it
/// only where checking begins, so that an unchecked run leaves no clean result.
void startFindingsFile();

/// Adds a JSON object to the list.
void addToFindingsFile(std::string_view object);

} // namespace gantry

#endif // GANTRY_RUNTIME_TRACE_FINDINGSFILE_H
