// Validates a descriptor, and finds an element that the host cannot access.

#include "runtime/utils/MemRefCheck.h"

#include "runtime/support/os/AddressSpace.h"
#include "runtime/support/process/CheckerHooks.h"
#include "runtime/support/process/ErrorPolicy.h"
#include "runtime/trace/Finding.h"

namespace gantry {
namespace {

/// MLIR sets no limit, but a rank beyond this is surely some other number.
constexpr int64_t kMostPlausibleRank = 255;

/// Returns why the host cannot access all of a range, or else nothing.
std::optional<std::string> findObstacle(const void *start, size_t bytes,
                                        bool isWrite) {
  char why[512];
  if (const gpu::Listener *checker = gpu::listener();
      checker && checker->refusesHost(start, bytes, isWrite, why, sizeof why))
    return why;
  if (isAccessible(start, bytes, isWrite))
    return std::nullopt;
  return isWrite && isAccessible(start, bytes, /*isWrite=*/false)
             ? concat("the memory at ", start, " is read-only")
             : concat("there is no memory at ", start);
}

std::string listOf(std::span<const int64_t> numbers) {
  return concat('[', join(numbers, ", "), ']');
}

void checkDescriptor(const MemRefArgument &argument) {
  const auto requireReadable = [&](const void *start, size_t bytes) {
    if (!start)
      fail("the ", argument.role, "'s descriptor is null");
    if (const auto obstacle = findObstacle(start, bytes, /*isWrite=*/false))
      fail("the ", argument.role, "'s descriptor cannot be read: ", *obstacle);
  };
  requireReadable(argument.memRef, sizeof(AnyMemRef));
  const AnyMemRef memRef = *argument.memRef;
  if (memRef.rank < 0 || memRef.rank > kMostPlausibleRank)
    fail("the ", argument.role, " has rank ", memRef.rank,
         ", which is not from 0 to ", kMostPlausibleRank,
         "; check that the function is declared with an unranked memref, and "
         "called through the matching C interface");
  requireReadable(memRef.descriptor,
                  sizeof(MemRef0d<char>) + 2 * sizeof(int64_t) * memRef.rank);
  if (std::ranges::any_of(memRef.sizes(), [](int64_t n) { return n < 0; }))
    fail("the ", argument.role,
         " has a negative size: ", listOf(memRef.sizes()));
}

/// Checks the elements of a memref that has some. It tries all the memory that
/// a box of them spans, and bisects the box if that fails, since the gaps
/// between the elements need not be accessible.
class ElementSearch {
public:
  explicit ElementSearch(const MemRefArgument &argument)
      : argument(argument), memRef(*argument.memRef), first(memRef.rank),
        sizes(memRef.sizes().begin(), memRef.sizes().end()) {}

  void checkBox() {
    int64_t lowest = memRef.offset(), span = 0, longest = 0;
    size_t axis = 0;
    for (size_t i = 0; i < sizes.size(); ++i) {
      const int64_t stride = memRef.strides()[i];
      const int64_t length = advance(0, sizes[i] - 1, stride);
      const int64_t distance = advance(0, length, length < 0 ? -1 : 1);
      lowest =
          advance(lowest, first[i] + (length < 0 ? sizes[i] - 1 : 0), stride);
      span = advance(span, distance, 1);
      if (distance > longest) {
        longest = distance;
        axis = i;
      }
    }
    const int64_t start = advance(reinterpret_cast<intptr_t>(memRef.aligned()),
                                  lowest, argument.elementBytes);
    const int64_t bytes =
        advance(argument.elementBytes, span, argument.elementBytes);
    const auto obstacle =
        findObstacle(reinterpret_cast<const void *>(start), bytes,
                     argument.use == MemRefArgument::Use::Write);
    if (!obstacle)
      return;
    if (span == 0)
      fail("element ", listOf(first), " of the ", argument.role, " with ",
           describeLayout(), ": ", *obstacle);
    const int64_t whole = sizes[axis], half = whole / 2;
    sizes[axis] = half;
    checkBox();
    first[axis] += half;
    sizes[axis] = whole - half;
    checkBox();
    first[axis] -= half;
    sizes[axis] = whole;
  }

private:
  std::string describeLayout() const {
    return concat("offset ", memRef.offset(), ", sizes ",
                  listOf(memRef.sizes()), " and strides ",
                  listOf(memRef.strides()));
  }

  /// Returns from + count * step.
  int64_t advance(int64_t from, int64_t count, int64_t step) const {
    int64_t result = 0;
    if (__builtin_mul_overflow(count, step, &result) ||
        __builtin_add_overflow(from, result, &result))
      fail("the ", argument.role, " with ", describeLayout(),
           " reaches beyond any address");
    return result;
  }

  const MemRefArgument &argument;
  const AnyMemRef memRef;
  /// The box's first index and size in each dimension.
  std::vector<int64_t> first, sizes;
};

void checkElements(const MemRefArgument &argument) {
  const AnyMemRef memRef = *argument.memRef;
  if (argument.use == MemRefArgument::Use::None || argument.elementBytes == 0 ||
      std::ranges::count(memRef.sizes(), 0) != 0)
    return;
  if (!memRef.aligned() && memRef.offset() == 0)
    fail("the ", argument.role, " has sizes ", listOf(memRef.sizes()),
         " and a null data pointer");
  ElementSearch(argument).checkBox();
}

/// Runs `check` in a checked run, and returns false if it throws.
template <typename Check>
bool passesCheck(const char *function, Check check) noexcept {
  return !isChecking() || guarded([&] {
    try {
      check();
    } catch (const Error &error) {
      reportHostFinding(concat("bad memref: ", function, ": ", error.what()),
                        concat("a call of ", function));
      return false;
    }
    return true;
  });
}

} // namespace

bool acceptsMemRefs(const char *function,
                    std::initializer_list<MemRefArgument> arguments) noexcept {
  return passesCheck(function, [&] {
    std::ranges::for_each(arguments, checkDescriptor);
    std::ranges::for_each(arguments, checkElements);
  });
}

bool acceptsCopy(const char *function, int64_t elementBytes,
                 const AnyMemRef *source, const AnyMemRef *target) noexcept {
  using enum MemRefArgument::Use;
  return passesCheck(function, [&] {
    if (elementBytes < 0)
      fail("the elements have ", elementBytes, " bytes");
    const MemRefArgument both[] = {{"source", source, elementBytes, Read},
                                   {"target", target, elementBytes, Write}};
    std::ranges::for_each(both, checkDescriptor);
    if (!std::ranges::equal(source->sizes(), target->sizes()))
      fail("the source has sizes ", listOf(source->sizes()),
           ", but the target has ", listOf(target->sizes()));
    std::ranges::for_each(both, checkElements);
  });
}

} // namespace gantry
