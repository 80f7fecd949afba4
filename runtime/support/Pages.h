// Memory straight from the kernel, for pools and stacks. Each function that
// maps throws std::bad_alloc if it cannot.

#ifndef GANTRY_RUNTIME_SUPPORT_PAGES_H
#define GANTRY_RUNTIME_SUPPORT_PAGES_H

#include <cstddef>

namespace gantry {

/// Zeroed pages that are already resident: one call costs far less than a fault
/// for each page.
void *mapResidentPages(size_t bytes);

/// A stack whose pages cost nothing until they are used. Its lowest page traps.
void *mapStack(size_t bytes);
void unmapStack(void *lowest, size_t bytes);

} // namespace gantry

#endif // GANTRY_RUNTIME_SUPPORT_PAGES_H
