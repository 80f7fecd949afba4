// Reports "misaligned": an address lacks the alignment that its instruction
// promises. A CPU would allow most such accesses, but a GPU faults.

#ifndef GANTRY_CPU_EXEC_CHECK_CHECKS_ALIGNMENT_H
#define GANTRY_CPU_EXEC_CHECK_CHECKS_ALIGNMENT_H

#include "cpu/exec/check/Check.h"
#include "runtime/support/Text.h"

namespace gantry::cpu::check {

class AlignmentCheck : public Check {
public:
  template <Access A>
  [[gnu::always_inline]] bool tryFastAccess(Context &,
                                            const KernelAccess &access) {
    return isAligned(access);
  }

  template <Access A>
  [[gnu::always_inline]] Verdict onAccess(Context &context,
                                          const KernelAccess &access) {
    if (!isAligned(access))
      context.stop(Fault::Kind::Misaligned, access.thread, access.site, [=] {
        return concat("misaligned: ", access.describe(),
                      ", which must be a multiple of ", access.alignMask + 1);
      });
    return 0;
  }

  void onNote(Context &context, Thread &thread, Note note, uint64_t value) {
    if ((note == Note::MatrixRow || note == Note::MatrixStride) &&
        value % kRowAlignment != 0)
      context.stop(Fault::Kind::Misaligned, thread, thread.waitSite, [=] {
        return concat("misaligned: ",
                      note == Note::MatrixRow
                          ? concat("a row of the matrix begins ",
                                   value % kRowAlignment, " bytes past")
                          : concat("the matrix's rows are ",
                                   static_cast<int64_t>(value),
                                   " bytes apart, which is not"),
                      " a multiple of ", kRowAlignment);
      });
  }

private:
  /// ldmatrix and stmatrix need this, and wmma's loads and stores use them.
  static constexpr uint64_t kRowAlignment = 16;

  static bool isAligned(const KernelAccess &access) {
    return (reinterpret_cast<uintptr_t>(access.address) & access.alignMask) ==
           0;
  }
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_CHECKS_ALIGNMENT_H
