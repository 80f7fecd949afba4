// The shadow memory of a buffer outside any block. For each byte it records
// whether the byte was ever written, and how the latest segments of work (see
// StreamOrder.h) have used it. That finds reads of uninitialised memory, and
// races between streams.

#ifndef GANTRY_CPU_EXEC_CHECK_BUFFERSHADOW_H
#define GANTRY_CPU_EXEC_CHECK_BUFFERSHADOW_H

#include "cpu/exec/check/Buffers.h"
#include "cpu/exec/check/StreamOrder.h"
#include "runtime/support/os/Mapping.h"

#include <mutex>

namespace gantry::cpu::check {

/// A range of bytes, as an offset from the start of an access.
struct Span {
  size_t offset, bytes;
};
using Spans = std::vector<Span>;

/// Appends a range that lies after all those in `spans`, merging it with the
/// last if they adjoin.
void extend(Spans &spans, size_t offset, size_t bytes);

/// A buffer and its shadow. The table of buffers and the accessors share
/// ownership of it.
///
/// The shadow has 16 bits for each byte, so one 64-bit word covers four bytes.
/// Bit 15 says that the byte was written. Each of kSlots segments has two more:
/// bit n says that the segment in slot n has used the byte non-atomically, and
/// bit 8 + n that it has changed it. Host threads update the words atomically,
/// without the lock.
struct Buffer : Extent {
  static constexpr unsigned kSlots = 7;
  /// This mask and kPlain, kChanged and kWritten repeat their bit for all four
  /// bytes. kPlain and kChanged are those of slot 0.
  static constexpr uint64_t kEachByte = 0x0001000100010001;
  static constexpr uint64_t kPlain = kEachByte, kChanged = kEachByte << 8;
  static constexpr uint64_t kWritten = kEachByte << 15;
  /// How many words one element of `dirty` stands for.
  static constexpr size_t kChunkWords = 512;

  struct Slot {
    std::shared_ptr<Segment> segment;
    /// The names of the segment's first few operations that have used the
    /// buffer, for messages.
    std::vector<std::string> names;
  };

  /// The bytes of a buffer that `isNew` start out as never written.
  explicit Buffer(const Extent &extent, bool isNew = false);

  /// Returns the slot of the operation's segment, evicting a finished segment
  /// if need be, or none if no slot can be had. The first call makes the
  /// shadow. The caller must hold `mutex`.
  std::optional<unsigned> assignSlot(const Operation &operation);

  /// Returns whether the segment is known to have written every byte of a
  /// range. The buffer and `offset` must be aligned to a word, and the caller
  /// must hold `mutex`.
  bool isChangedBy(const Segment &segment, size_t offset, size_t count) const;

  /// Whether the shadow says which bytes were written. It is cleared for good
  /// once unchecked work may have written some.
  std::atomic<bool> hasUnwritten;
  /// The buffer's size, or zero once it is freed, so that accessors stop
  /// accepting it.
  std::atomic<size_t> liveBytes;
  /// The buffer's start, rounded down to a multiple of four.
  const char *const base;
  const size_t wordCount;
  /// The shadow. It is null until a kernel or a transfer has used the buffer.
  uint64_t *words = nullptr;
  /// Whether each chunk of words may have bits of a slot, so that emptying a
  /// slot can skip the rest.
  std::vector<std::atomic<bool>> dirty;

  /// Guards the two members below, and the making of the shadow.
  std::mutex mutex;
  std::array<Slot, kSlots> slots;
  /// Some work that has used the buffer had no slot, so there is no telling
  /// when it has finished.
  bool hasUntrackedUsers = false;

private:
  unsigned vacateSlots(const Operation &operation);

  /// One of these holds the words, depending on how many there are.
  Mapping pages;
  std::vector<uint64_t> heapWords;
};

/// Checks one operation's accesses to one buffer, on one host thread. It works
/// out once which slots may race with the operation, so that checking a word
/// takes one load and a comparison.
class ShadowAccessor {
public:
  /// Makes an accessor that holds no address.
  ShadowAccessor() = default;
  /// The operation must outlive the accessor.
  ShadowAccessor(std::shared_ptr<Buffer> used, const Operation &operation);

  /// Whether the buffer is still live and has all these bytes. The functions
  /// below take only ranges for which this is true.
  bool holds(const char *address, size_t count) const {
    const size_t offset = address - start;
    const size_t bytes = liveBytes->load(std::memory_order_relaxed);
    return offset < bytes && count <= bytes - offset;
  }

  /// The fast path: records an access and returns true, unless the access needs
  /// a closer look. Then `checkAndRecord` must follow.
  [[gnu::always_inline]] bool record(Access access, const char *address,
                                     size_t count) const {
    return forEachWord(address, count, [&](size_t index, uint64_t bytes) {
      return recordIn(index, bytes, access);
    });
  }

  /// The same, for `count` aligned words of four bytes.
  [[gnu::always_inline]] bool recordWords(Access access, const char *address,
                                          size_t count) const {
    const size_t first = static_cast<size_t>(address - base) / 4;
    for (size_t i = 0; i < count; ++i)
      if (!recordIn(first + i, ~uint64_t{0}, access))
        return false;
    return true;
  }

  /// Records an access, and returns the error if it races or writes read-only
  /// memory. Bytes that it reads and that were never written are no error here;
  /// they are added to `unwritten`.
  std::optional<std::string> checkAndRecord(const MemoryAccess &access,
                                            Spans &unwritten);

  /// The same, but many times faster for a long range that no other work is
  /// using. The operation must run on only one thread, as a transfer does.
  std::optional<std::string> checkAndRecordRange(const MemoryAccess &access,
                                                 Spans &unwritten);

  /// Makes bytes count as never written.
  void poison(const char *address, size_t count) const;

  std::shared_ptr<Buffer> buffer;

private:
  /// The test for one kind of access. A word passes if its `watched` bits are
  /// as in `wanted`, and the access then sets the bits in `left`.
  struct Rule {
    uint64_t watched, wanted, left;
  };

  /// Calls `visit(index, bits)` for each shadow word of a range, where `bits`
  /// masks the bytes that are in the range. Stops if `visit` returns false.
  template <typename Visit>
  [[gnu::always_inline]] bool forEachWord(const char *address, size_t count,
                                          Visit visit) const {
    size_t index = (address - base) / 4;
    const size_t first = (address - base) % 4;
    uint64_t bytes = ~uint64_t{0} << 16 * first;
    for (count += first; count > 4; count -= 4, bytes = ~uint64_t{0})
      if (!visit(index++, bytes))
        return false;
    return visit(index, bytes & ~uint64_t{0} >> 16 * (4 - count));
  }

  uint64_t load(size_t index) const {
    return std::atomic_ref(words[index]).load(std::memory_order_relaxed);
  }

  void mark(size_t index, uint64_t bits) const {
    std::atomic_ref(words[index]).fetch_or(bits, std::memory_order_relaxed);
    if (!dirty[index / Buffer::kChunkWords].load(std::memory_order_relaxed))
      dirty[index / Buffer::kChunkWords].store(true);
  }

  bool recordIn(size_t index, uint64_t bytes, Access access) const {
    const Rule &rule = rules[static_cast<int>(access)];
    const uint64_t seen = load(index);
    if (((seen ^ rule.wanted) & rule.watched & bytes) != 0)
      return false;
    if ((~seen & rule.left & bytes) != 0)
      mark(index, rule.left & bytes);
    return true;
  }

  bool recordExclusive(Access access, size_t first, size_t count) const;
  void setRules();
  std::optional<std::string> checkFirstUse(const MemoryAccess &access);
  std::optional<std::string> checkConflicts(const MemoryAccess &access,
                                            uint64_t conflicts);

  static inline const std::atomic<size_t> kNoBytes = 0;

  const char *start = nullptr, *base = nullptr;
  const std::atomic<size_t> *liveBytes = &kNoBytes;
  uint64_t *words = nullptr;
  std::atomic<bool> *dirty = nullptr;
  std::array<Rule, static_cast<int>(Access::Exchange) + 1> rules = {};

  const Operation *operation = nullptr;
  /// Each has a bit for each slot: the operation's own slot, and those whose
  /// work may not be ordered before the operation.
  uint64_t own = 0, concurrent = 0;
  /// It has a bit for each Access that has passed `checkFirstUse`.
  unsigned kindsChecked = 0;
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_BUFFERSHADOW_H
