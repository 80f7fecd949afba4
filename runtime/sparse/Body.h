// Reads all entries of a file, on several threads if it is large.

#ifndef GANTRY_RUNTIME_SPARSE_BODY_H
#define GANTRY_RUNTIME_SPARSE_BODY_H

#include "runtime/sparse/Entries.h"
#include "runtime/sparse/Header.h"

namespace gantry::sparse {

/// Returns the entries in the order of the file, as entriesFor describes them.
/// When it throws, `line` is the line of the first fault. No thread outlives
/// the call.
Entries readBody(TextFile &file, const Header &header, const ValueTraits &type,
                 uint64_t &line);

} // namespace gantry::sparse

#endif // GANTRY_RUNTIME_SPARSE_BODY_H
