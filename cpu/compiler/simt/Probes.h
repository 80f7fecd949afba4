// Lets a front end mark the GPU's instructions for a profiled run, before it
// turns them into the host's. A mark is a call, which
// cpu/compiler/instrument/Tracing.h later replaces.

#ifndef GANTRY_CPU_COMPILER_SIMT_PROBES_H
#define GANTRY_CPU_COMPILER_SIMT_PROBES_H

#include "cpu/abi/Probes.h"
#include "cpu/compiler/simt/Builder.h"

namespace gantry::cpu::simt {

/// The function that each mark calls.
inline constexpr const char *kProbeFunction = "simt.probe";

/// Whether GANTRY_PROFILE, or a global of the module, asks for a profile.
bool isProfiled(const llvm::Module &module);

/// Emits a mark. `word` is the integer or pointer that the trace records, if
/// Probe::hasWord. `name` is what the report calls an instruction that is not
/// modelled.
void emitProbe(Builder &b, const profile::Probe &probe,
               llvm::Value *word = nullptr, llvm::StringRef name = "");

/// The arguments of emitProbe, as probeOf reads them back from a mark. The word
/// is an i64.
struct EmittedProbe {
  profile::Probe probe;
  llvm::Value *word;
  llvm::StringRef name;
};
std::optional<EmittedProbe> probeOf(const llvm::Instruction &instruction);

/// Marks the instructions of a module that has come as bitcode, except for the
/// calls that `isMarkedLater` accepts.
void probeBitcode(
    llvm::Module &module,
    llvm::function_ref<bool(const llvm::CallInst &)> isMarkedLater);

} // namespace gantry::cpu::simt

#endif // GANTRY_CPU_COMPILER_SIMT_PROBES_H
