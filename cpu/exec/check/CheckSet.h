// Holds one instance of each check, and calls their hooks with no virtual call.

#ifndef GANTRY_CPU_EXEC_CHECK_CHECKSET_H
#define GANTRY_CPU_EXEC_CHECK_CHECKSET_H

#include "cpu/exec/check/Check.h"

#include <tuple>
#include <type_traits>

namespace gantry::cpu::check {

/// Each of `Checks` derives from Check. They are always called in this order.
template <typename... Checks>
class CheckSet {
public:
  static void onLaunchSubmitted() { (Checks::onLaunchSubmitted(), ...); }

  template <typename C>
  C &get() {
    return std::get<C>(checks);
  }

  /// Calls `visit(check)` for each check.
  template <typename Visit>
  [[gnu::always_inline]] void forEach(Visit visit) {
    (visit(std::get<Checks>(checks)), ...);
  }

  /// Returns whether every check has accepted the access on its fast path.
  template <Access A>
  [[gnu::always_inline]] bool tryFastAccess(Context &context,
                                            const KernelAccess &access) {
    return (tryOne<A>(std::get<Checks>(checks), context, access) && ...);
  }

  /// Returns the union of the checks' verdicts.
  template <Access A>
  [[gnu::always_inline]] Verdict onAccess(Context &context,
                                          const KernelAccess &access) {
    Verdict verdict = 0;
    ((verdict |=
      std::get<Checks>(checks).template onAccess<A>(context, access)),
     ...);
    return verdict;
  }

private:
  /// Whether a check defines this hook, rather than inheriting it from Check.
  template <typename Result, typename C>
  static constexpr bool isOwn(Result (C::*)(Context &, const KernelAccess &)) {
    return !std::is_same_v<C, Check>;
  }

  /// A check with no fast path must see every access in `onAccess`.
  template <Access A, typename C>
  [[gnu::always_inline]] static bool tryOne(C &check, Context &context,
                                            const KernelAccess &access) {
    if constexpr (isOwn(&C::template tryFastAccess<A>))
      return check.template tryFastAccess<A>(context, access);
    else
      return !isOwn(&C::template onAccess<A>);
  }

  std::tuple<Checks...> checks;
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_CHECKSET_H
