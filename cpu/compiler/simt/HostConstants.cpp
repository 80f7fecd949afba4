// Holds each constant as a string, whose bytes are aligned as a pointer is.

#include "cpu/compiler/simt/HostConstants.h"

#include <map>
#include <mutex>
#include <set>
#include <string>

namespace gantry::cpu::simt {
namespace {

struct HostConstants {
  static HostConstants &get() {
    static HostConstants &only = *new HostConstants;
    return only;
  }

  std::mutex mutex;
  std::set<std::string> all;
  std::map<const void *, std::string_view> byAddress;
};

} // namespace

void *keepHostConstant(std::string_view bytes) {
  HostConstants &constants = HostConstants::get();
  const std::lock_guard lock(constants.mutex);
  const std::string &kept = *constants.all.emplace(bytes).first;
  constants.byAddress.emplace(kept.data(), kept);
  return const_cast<char *>(kept.data());
}

std::string_view hostConstantAt(const void *address) {
  HostConstants &constants = HostConstants::get();
  const std::lock_guard lock(constants.mutex);
  const auto found = constants.byAddress.find(address);
  return found == constants.byAddress.end() ? std::string_view()
                                            : found->second;
}

} // namespace gantry::cpu::simt
