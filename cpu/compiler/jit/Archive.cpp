// Lists the fields of each type. A structured binding names them all, so a type
// that gains a field fails to compile here until that field is listed or left
// out on purpose.

#include "cpu/compiler/jit/Archive.h"

#include "cpu/compiler/jit/LoadedObjects.h"
#include "cpu/compiler/simt/HostConstants.h"

namespace gantry::cpu::jit {

void Archive::transfer(std::string &text) {
  size_t bytes = text.size();
  transfer(bytes);
  text.resize(bytes);
  transferBytes(text.data(), bytes);
}

/// An address is null, a host constant, or a place in a library.
void Archive::transfer(void *&address) {
  std::string constant;
  PlaceInObject place;
  if (!isReading && address) {
    constant = simt::hostConstantAt(address);
    place = placeOf(address).value_or(PlaceInObject());
    isValid &= !constant.empty() || !place.buildId.empty();
  }
  (*this)(constant, place.buildId, place.offset);
  if (isReading && !constant.empty()) {
    address = simt::keepHostConstant(constant);
  } else if (isReading && !place.buildId.empty()) {
    address = addressOf(place);
    isValid &= address != nullptr;
  }
}

void Archive::transfer(check::Site &site) {
  auto &[line, kind, scope, acquires, releases, isRelaxed, isStore] = site;
  (*this)(line, kind, scope, acquires, releases, isRelaxed, isStore);
}

void Archive::transfer(simt::SharedBuffer &buffer) {
  auto &[name, offset, bytes, kernels] = buffer;
  (*this)(name, offset, bytes, kernels);
}

void Archive::transfer(check::ModuleInfo::Global &global) {
  auto &[name, bytes, isConstant] = global;
  (*this)(name, bytes, isConstant);
}

void Archive::transfer(profile::ProbeTable &table) {
  auto &[probes, segments, names, buffers, constants, slackWords] = table;
  (*this)(probes, segments, names, buffers, constants, slackWords);
}

void Archive::transfer(Program::Global &global) {
  auto &[address, bytes] = global;
  (*this)(address, bytes);
}

void Archive::transfer(Kernel &kernel) {
  auto &[name, entry, parameters, argumentBytes, maxThreads, requiredBlock,
         cluster, warpSize, isLockstep, sharedBytes, frameBytes, checksStack,
         instructions, executorChoices] = kernel;
  (*this)(name, parameters, argumentBytes, maxThreads, requiredBlock, cluster,
          warpSize, isLockstep, sharedBytes, frameBytes, checksStack,
          instructions);
}

void Archive::transfer(Program &program) {
  auto &[kernels, globals, code, moduleInfo, probes, counts, isDebuggable,
         bitcode, symbols, cacheKey] = program;
  bool isChecked = moduleInfo != nullptr, isProfiled = probes != nullptr;
  (*this)(kernels, globals, isDebuggable, bitcode, symbols, isChecked,
          isProfiled);
  if (isProfiled && isReading)
    probes = std::make_shared<profile::ProbeTable>();
  if (isProfiled)
    transfer(*probes);
  if (!isChecked)
    return;
  if (isReading)
    moduleInfo = std::make_shared<check::ModuleInfo>();
  auto &[sites, buffers, checkedGlobals, shadowBytes, hasSharedMemory,
         hasAcquires, hasReleases, flagBytes, scopes, registration] =
      *moduleInfo;
  (*this)(sites, buffers, checkedGlobals, shadowBytes, hasSharedMemory,
          hasAcquires, hasReleases, flagBytes, scopes);
}

void Archive::transfer(loops::Code &code) {
  auto &[gangs, run, privateBytes, savedBytes, runWarp, frameBytes,
         blocksAtOnce, whyNarrow, owner] = code;
  (*this)(gangs, privateBytes, savedBytes, frameBytes, blocksAtOnce, whyNarrow);
}

} // namespace gantry::cpu::jit
