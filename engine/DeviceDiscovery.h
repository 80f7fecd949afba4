// Chooses the vendor, the chip and the binary format for a program, from its
// options, its contents and the drivers of this machine.

#ifndef GANTRY_ENGINE_DEVICEDISCOVERY_H
#define GANTRY_ENGINE_DEVICEDISCOVERY_H

#include "engine/jit/Libraries.h"
#include "engine/lowering/ModuleSummary.h"

namespace gantry::engine {

/// Returns the vendor that the options, the program's own code or its libraries
/// ask for. Failing that, it is the one that has a GPU here, or else the first
/// of allTargets. Throws if the options contradict each other or the program.
const Target &chooseTarget(const Options &options, const ModuleSummary &summary,
                           Libraries &libraries);

/// Fills in what the options leave open from the target's first device. Throws
/// if that needs a driver and none works, or if LLVM does not know the chip.
Device chooseDevice(const Target &target, const Options &options,
                    Libraries &libraries);

/// Throws unless the target's wrapper runs kernels on the CPU device, which
/// alone can check or profile them. `purpose` is "checked" or "profiled", for
/// the message.
void requireCpuDevice(const Target &target, Libraries &libraries,
                      const char *purpose);

} // namespace gantry::engine

#endif // GANTRY_ENGINE_DEVICEDISCOVERY_H
