// Reports "ragged store". Where a row of a tensor ends inside a chunk of 16
// bytes, a tensor store writes the rest of the chunk too. That is harmless only
// if those bytes are padding.

#ifndef GANTRY_CPU_EXEC_CHECK_CHECKS_RAGGEDSTORES_H
#define GANTRY_CPU_EXEC_CHECK_CHECKS_RAGGEDSTORES_H

#include "cpu/exec/check/Check.h"
#include "runtime/support/Text.h"

namespace gantry::cpu::check {

class RaggedStoreCheck : public Check {
public:
  void onOverhang(Context &context, const KernelAccess &access,
                  const char *values, const Spans &padding) {
    for (size_t i = 0; i < access.bytes; ++i) {
      if (access.address[i] == values[i] ||
          std::ranges::any_of(padding, [&](const Span &span) {
            return i - span.offset < span.bytes;
          }))
        continue;
      context.stop(Fault::Kind::Stopped, access.thread, access.site, [&] {
        return concat(
            "ragged store: ", access.describeIn(*findBuffer(access.address)),
            ", which is past the end of the tensor's row and holds "
            "other data; a tensor store writes whole chunks of 16 "
            "bytes");
      });
    }
  }
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_CHECKS_RAGGEDSTORES_H
