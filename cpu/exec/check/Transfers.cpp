// Checks copies and memsets against the buffers' shadows. The driver API has
// already checked their bounds.

#include "cpu/exec/check/BufferShadow.h"
#include "cpu/exec/check/CheckedRun.h"
#include "runtime/support/Text.h"

namespace gantry::cpu::check {
namespace {

/// Returns the buffer that holds the whole range, or null for pageable memory.
std::shared_ptr<Buffer> bufferOf(const char *start, size_t bytes) {
  const std::shared_ptr<Buffer> buffer = findBuffer(start);
  return buffer && bytes <= buffer->bytes - (start - buffer->start) ? buffer
                                                                    : nullptr;
}

struct Transfer {
  /// Copying bytes that were never written is no error: they are poisoned at
  /// the destination too.
  std::optional<std::string> check() const {
    operation.awaitTurn();
    Spans unwritten;
    const MemoryAccess read = {Access::Read, from, bytes};
    if (source)
      if (auto error = ShadowAccessor(source, operation)
                           .checkAndRecordRange(read, unwritten))
        return error;
    if (source && (!target || target->isRegistered()) && !unwritten.empty() &&
        unwritten[0].bytes == bytes)
      warnOnce(concat("unwritten ", bytes),
               concat("a copy to the host has only bytes that were never "
                      "written: ",
                      read.describeIn(*source)));
    if (!target)
      return std::nullopt;
    ShadowAccessor use(target, operation);
    if (auto error =
            use.checkAndRecordRange({Access::Write, to, bytes}, unwritten))
      return error;
    for (const Span &span : unwritten)
      use.poison(to + span.offset, span.bytes);
    return std::nullopt;
  }

  const Operation operation;
  const char *to, *from;
  size_t bytes;
  std::shared_ptr<Buffer> target = bufferOf(to, bytes),
                          source = bufferOf(from, bytes);
};

} // namespace

void noteUncheckedTransfer(const void *to) { assumeWritten(to); }

TransferCheck observeTransfer(int device, const void *to, const void *from,
                              size_t bytes) {
  const std::shared_ptr<const Transfer> transfer(new Transfer{
      {Operation::Kind::Transfer, from ? "a copy" : "a memset", device},
      static_cast<const char *>(to),
      static_cast<const char *>(from),
      bytes});
  if (!transfer->target) // A copy to pageable memory blocks.
    awaitOnHost(transfer->operation);
  return [transfer]() -> std::optional<Fault> {
    if (const std::optional<std::string> error = transfer->check())
      return Fault{Fault::Kind::Stopped,
                   concat(transfer->operation.name, ": ", *error)};
    return std::nullopt;
  };
}

} // namespace gantry::cpu::check
