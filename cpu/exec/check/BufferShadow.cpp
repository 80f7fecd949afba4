// Assigns a buffer's slots to segments, and decides whether an access that
// meets another segment's bits is a race.

#include "cpu/exec/check/BufferShadow.h"

#include "cpu/exec/check/CheckedRun.h"
#include "cpu/exec/check/PendingResults.h"
#include "runtime/support/Text.h"

#include <bit>
#include <utility>

namespace gantry::cpu::check {
namespace {

using Kind = Extent::Kind;

constexpr size_t kMostNames = 3;
/// A larger shadow is mapped, so that it costs nothing until it is touched.
constexpr size_t kMostHeapWords = 8192;
/// The first use of a range this long would spend most of its time in page
/// faults.
constexpr size_t kLeastPrefaultBytes = 64 << 10;

/// The host's writes are not seen, so managed memory starts full of this
/// pattern, which is a NaN of any width. Where the pattern has gone, something
/// has been written.
constexpr uint64_t kUntouched = 0xfff7ffa5fff3ffc9;

bool isUntouched(const char *address) {
  const auto *word = reinterpret_cast<const volatile uint64_t *>(
      reinterpret_cast<uintptr_t>(address) & ~uintptr_t{7});
  return *word == kUntouched;
}

/// Work that runs at once may order itself through atomics, or through a copy
/// to a flag that a kernel polls.
bool maySynchronize(const Operation &operation, const Segment &other) {
  return (operation.segment->hasAcquired &&
          (other.hasReleased || other.sequence > operation.sequence)) ||
         (other.hasAcquired && other.unfinished != 0);
}

void warnOfPolicy(const Operation &operation, const std::string &earlier,
                  const std::string &what) {
  const std::string message =
      concat("nothing in the program orders ", operation.name, " after ",
             earlier, " on another stream, and both use ");
  warnOnce(message, concat(message, what,
                           "; Gantry orders them, but other runtimes may not"));
}

} // namespace

void extend(Spans &spans, size_t offset, size_t bytes) {
  if (!spans.empty() && spans.back().offset + spans.back().bytes == offset)
    spans.back().bytes += bytes;
  else
    spans.push_back({offset, bytes});
}

Buffer::Buffer(const Extent &extent, bool isNew)
    : Extent(extent), hasUnwritten(isNew), liveBytes(bytes),
      base(start - reinterpret_cast<uintptr_t>(start) % 4),
      wordCount(bytes / 4 + 2) {
  if (isNew && kind == Kind::Managed)
    std::fill_n(reinterpret_cast<uint64_t *>(start), (bytes + 7) / 8,
                kUntouched);
}

/// Empties the slots whose work the host has waited for or, if there is none,
/// the finished one that is least likely to race. Returns the emptied slots as
/// bits.
unsigned Buffer::vacateSlots(const Operation &operation) {
  unsigned vacated = 0;
  std::optional<std::pair<Order, uint64_t>> least;
  unsigned leastBit = 0;
  for (unsigned i = 0; i < kSlots; ++i) {
    const std::shared_ptr<Segment> &segment = slots[i].segment;
    if (segment->unfinished != 0)
      continue;
    if (segment->awaitedAt[ByProgram] <= operation.sequence)
      vacated |= 1 << i;
    const std::pair rank(operation.orderAfter(segment), segment->sequence);
    if (!least || rank < *least) {
      least = rank;
      leastBit = 1 << i;
    }
  }
  vacated = vacated != 0 ? vacated : leastBit;

  const uint64_t bits = vacated * (kPlain | kChanged);
  for (size_t chunk = 0; chunk < dirty.size(); ++chunk) {
    if (!dirty[chunk].load() || !dirty[chunk].exchange(false))
      continue;
    uint64_t left = 0;
    const size_t end = std::min(wordCount, (chunk + 1) * kChunkWords);
    for (size_t i = chunk * kChunkWords; i < end; ++i) {
      const std::atomic_ref word(words[i]);
      const uint64_t seen = word.load(std::memory_order_relaxed);
      if ((seen & bits) != 0)
        word.fetch_and(~bits, std::memory_order_relaxed);
      left |= seen;
    }
    if ((left & ~bits & ~kWritten) != 0)
      dirty[chunk].store(true);
  }
  for (unsigned i = 0; i < kSlots; ++i)
    if (vacated >> i & 1)
      slots[i] = {};
  return vacated;
}

std::optional<unsigned> Buffer::assignSlot(const Operation &operation) {
  if (!words) {
    dirty = decltype(dirty)(wordCount / kChunkWords + 1);
    if (wordCount > kMostHeapWords)
      pages = Mapping(wordCount * sizeof(uint64_t));
    else
      heapWords.resize(wordCount);
    words = heapWords.empty() ? reinterpret_cast<uint64_t *>(pages.data())
                              : heapWords.data();
  }
  if (!operation.segment || isReadOnly())
    return std::nullopt;
  const auto slotOf = [&](const std::shared_ptr<Segment> &segment) -> unsigned {
    return std::ranges::find(slots, segment, &Slot::segment) - slots.begin();
  };
  unsigned index = slotOf(operation.segment);
  if (index == kSlots)
    index = slotOf(nullptr);
  if (index == kSlots)
    index = std::countr_zero(vacateSlots(operation));
  if (index >= kSlots)
    return std::nullopt;
  Slot &slot = slots[index];
  slot.segment = operation.segment;
  if (slot.names.size() < kMostNames &&
      std::ranges::count(slot.names, operation.name) == 0)
    slot.names.push_back(operation.name);
  return index;
}

bool Buffer::isChangedBy(const Segment &segment, size_t offset,
                         size_t count) const {
  if (!words || !dirty[offset / 4 / kChunkWords].load())
    return false;
  const auto slot = std::ranges::find_if(
      slots, [&](const Slot &each) { return each.segment.get() == &segment; });
  if (slot == slots.end())
    return false;
  const uint64_t changed = kChanged << (slot - slots.begin());
  for (size_t done = 0; done < count; done += 4) {
    const uint64_t wanted =
        changed >> 16 * (4 - std::min<size_t>(count - done, 4));
    const std::atomic_ref word(words[(offset + done) / 4]);
    if ((word.load(std::memory_order_relaxed) & wanted) != wanted)
      return false;
  }
  return true;
}

ShadowAccessor::ShadowAccessor(std::shared_ptr<Buffer> used,
                               const Operation &operation)
    : buffer(std::move(used)), start(buffer->start), base(buffer->base),
      liveBytes(&buffer->liveBytes), operation(&operation) {
  const std::lock_guard lock(buffer->mutex);
  if (const std::optional<unsigned> slot = buffer->assignSlot(operation))
    own = 1 << *slot;
  buffer->hasUntrackedUsers |= own == 0;
  words = buffer->words;
  dirty = buffer->dirty.data();
  // Whoever takes an empty slot while this operation runs is not after it.
  for (unsigned i = 0; i < Buffer::kSlots && operation.segment; ++i)
    if (const auto &segment = buffer->slots[i].segment;
        !segment || operation.orderAfter(segment) != ByProgram)
      concurrent |= 1 << i;
  setRules();
}

void ShadowAccessor::setRules() {
  const uint64_t written = buffer->hasUnwritten ? Buffer::kWritten : 0;
  for (size_t i = 0; i < rules.size(); ++i) {
    const auto access = static_cast<Access>(i);
    const uint64_t plain = isAtomic(access) ? 0 : Buffer::kPlain;
    const uint64_t changed = writes(access) ? Buffer::kChanged : 0;
    Rule &rule = rules[i];
    rule.left = own * (plain | changed) | (changed ? written : 0);
    rule.wanted = reads(access) ? written : 0;
    rule.watched = rule.wanted | concurrent * (plain << 8 | changed >> 8);
    if (!(kindsChecked >> i & 1)) // No word passes this rule.
      rule.watched = rule.wanted = ~uint64_t{0};
  }
}

/// Does what is needed only once for each kind of access.
std::optional<std::string>
ShadowAccessor::checkFirstUse(const MemoryAccess &access) {
  if (writes(access.kind) && buffer->isReadOnly())
    return concat("read-only memory: ", access.describeIn(*buffer));
  if (writes(access.kind) &&
      (buffer->kind == Kind::Managed || buffer->isRegistered()))
    noteWriteForHost(*operation, buffer, access);
  if (Segment *segment = operation->segment.get()) {
    if (isAtomic(access.kind) && writes(access.kind))
      segment->hasReleased = true;
    if (acquires(access.kind))
      segment->hasAcquired = true;
  }
  kindsChecked |= 1 << static_cast<int>(access.kind);
  setRules();
  return std::nullopt;
}

/// `conflicts` are the bits of concurrent slots that the access has met in one
/// word. A slot that turns out not to race is not looked at again.
std::optional<std::string>
ShadowAccessor::checkConflicts(const MemoryAccess &access, uint64_t conflicts) {
  const std::lock_guard lock(buffer->mutex);
  for (unsigned i = 0; i < Buffer::kSlots; ++i) {
    const Buffer::Slot &slot = buffer->slots[i];
    // The slot may have changed hands since the bits were read.
    const uint64_t now = load((access.address - base) / 4);
    if ((conflicts & now & (Buffer::kPlain | Buffer::kChanged) << i) == 0 ||
        !slot.segment)
      continue;
    const Order order = operation->orderAfter(slot.segment);
    const std::string earlier = join(slot.names, " or ");
    if (order == Unordered && !maySynchronize(*operation, *slot.segment))
      return concat("unordered streams: ", access.describeIn(*buffer),
                    ", which ", earlier,
                    now & Buffer::kChanged << i ? " writes" : " reads",
                    " on another stream; make one wait for the other's token");
    if (order == ByPolicy)
      warnOfPolicy(*operation, earlier,
                   concat(static_cast<const void *>(access.address), " in ",
                          buffer->describe()));
    concurrent &= ~(uint64_t{1} << i);
  }
  setRules();
  return std::nullopt;
}

std::optional<std::string>
ShadowAccessor::checkAndRecord(const MemoryAccess &access, Spans &unwritten) {
  const int kind = static_cast<int>(access.kind);
  std::optional<std::string> error;
  if (!(kindsChecked >> kind & 1))
    error = checkFirstUse(access);
  if (error)
    return error;
  const Rule &rule = rules[kind];
  forEachWord(access.address, access.bytes, [&](size_t index, uint64_t bytes) {
    const auto addressOf = [&](uint64_t bits) {
      return base + 4 * index + std::countr_zero(bits) / 16;
    };
    const uint64_t seen = load(index);
    uint64_t left = rule.left & bytes;
    if (const uint64_t conflicts = seen & rule.watched & ~rule.wanted & bytes) {
      const char *first = addressOf(conflicts);
      const size_t rest = access.address + access.bytes - first;
      error = checkConflicts({access.kind, first, rest}, conflicts);
      if (error)
        return false;
    }
    uint64_t missing = ~seen & rule.wanted & bytes;
    if (missing != 0 && buffer->kind == Kind::Managed &&
        !isUntouched(addressOf(missing)))
      left |= std::exchange(missing, 0);
    for (; missing != 0; missing &= missing - 1)
      extend(unwritten, addressOf(missing) - access.address, 1);
    if ((~seen & left) != 0)
      mark(index, left);
    return true;
  });
  return error;
}

/// Records an access to words of one chunk with no atomic instruction, so that
/// the loops are vectorised. Returns false, having recorded nothing, if other
/// work may be using the shadow or `checkAndRecord` is needed.
bool ShadowAccessor::recordExclusive(Access access, size_t first,
                                     size_t count) const {
  const std::lock_guard lock(buffer->mutex);
  if (buffer->hasUntrackedUsers ||
      std::ranges::any_of(buffer->slots, [&](const Buffer::Slot &slot) {
        return slot.segment && slot.segment->unfinished != 0 &&
               slot.segment != operation->segment;
      }))
    return false;
  const Rule rule = rules[static_cast<int>(access)];
  const std::span chunk(words + first, count);
  uint64_t differences = 0;
  for (const uint64_t word : chunk)
    differences |= word ^ rule.wanted;
  if ((differences & rule.watched) != 0)
    return false;
  for (uint64_t &word : chunk)
    word |= rule.left;
  dirty[first / Buffer::kChunkWords].store(true);
  return true;
}

std::optional<std::string>
ShadowAccessor::checkAndRecordRange(const MemoryAccess &access,
                                    Spans &unwritten) {
  constexpr size_t chunkBytes = 4 * Buffer::kChunkWords;
  if (const size_t first = (access.address - base) / 4;
      access.bytes >= kLeastPrefaultBytes && load(first) == 0) {
    prefault(words + first, 2 * access.bytes);
    if (writes(access.kind))
      prefault(access.address, access.bytes);
  }
  for (size_t done = 0, bytes = 0; done < access.bytes; done += bytes) {
    const size_t offset = access.address + done - base;
    bytes = std::min(access.bytes - done, chunkBytes - offset % chunkBytes);
    if ((offset | bytes) % 4 == 0 &&
        recordExclusive(access.kind, offset / 4, bytes / 4))
      continue;
    Spans found;
    // An error must name the rest of the range, not of the chunk.
    if (checkAndRecord({access.kind, base + offset, bytes}, found))
      return checkAndRecord({access.kind, base + offset, access.bytes - done},
                            found);
    for (const Span &span : found)
      extend(unwritten, done + span.offset, span.bytes);
  }
  return std::nullopt;
}

void ShadowAccessor::poison(const char *address, size_t count) const {
  forEachWord(address, count, [&](size_t index, uint64_t bytes) {
    std::atomic_ref(words[index]).fetch_and(~(Buffer::kWritten & bytes));
    return true;
  });
}

void checkFree(const char *start) {
  const std::shared_ptr<Buffer> found = findBuffer(start);
  if (!found)
    return;
  Buffer &buffer = *found;
  const Operation free(Operation::Kind::Free, "a free", buffer.device);
  const std::lock_guard lock(buffer.mutex);
  for (const Buffer::Slot &slot : buffer.slots)
    if (slot.segment && free.orderAfter(slot.segment) != ByProgram)
      warnOfPolicy(free, join(slot.names, " or "),
                   concat(buffer.describe(), " at ",
                          static_cast<const void *>(buffer.start)));
}

} // namespace gantry::cpu::check
