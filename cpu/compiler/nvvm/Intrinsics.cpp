// Spells NVVM's intrinsics as PTX, so that each operation has its meaning in
// one place.

#include "cpu/compiler/nvvm/FrontEnd.h"
#include "cpu/compiler/simt/Builder.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace gantry::cpu::nvvm {
namespace {

/// Maps intrinsics to PTX. The first rule whose pattern matches the whole name
/// after "llvm.nvvm." applies. In its text, $0, $1 and so on are the results
/// and then the arguments, and `meaningOf` expands what is in angle brackets.
/// The order of modifiers matters only among the types.
struct Rule {
  const char *pattern, *text;
};

// clang-format off
constexpr Rule kRules[] = {
    // Special registers and synchronisation.
    {"read.ptx.sreg.warpsize", "mov.u32 $0, WARP_SZ"},
    {"read.ptx.sreg.(lanemask|globaltimer)[.](.*)", R"(mov.u32 $0, %\1_\2)"},
    {"read.ptx.sreg.cluster[.](.*)", R"(mov.u32 $0, %cluster_\1)"},
    {"is_explicit_cluster", "mov.pred $0, %is_explicit_cluster"},
    {"read.ptx.sreg.(.*)", R"(mov.u<bits> $0, %\1)"},
    {"barrier.cta.(sync|arrive)(.aligned)?.*", R"(barrier.\1\2 <all>)"},
    {"barrier.cta.red.popc(.aligned)?.*", R"(barrier.red.popc\1.u32 <all>)"},
    {"barrier.cta.red.(and|or)(.aligned)?.*", R"(barrier.red.\1\2.pred <all>)"},
    {"bar.warp.sync|membar.*|fence.sc.cluster|exit", R"(\0 <all>)"},
    {"fence.proxy.tensormap.generic.acquire.(.*)", R"(fence.proxy.tensormap::generic.acquire.\1 [$0], 128)"},
    {"fence.proxy.async.global", R"(\0)"},
    {"fence.proxy.async.*", "fence.proxy.async"},
    {"fence.proxy.tensormap.generic.release.(.*)", R"(fence.proxy.tensormap::generic.release.\1)"},
    {"fence.proxy.*", "fence.proxy.alias"},
    {"fence.mbarrier_init.*", "fence.mbarrier_init.release.cluster"},
    {"fence.(acquire|release).*", "fence.acq_rel.gpu"},
    {"griddepcontrol.*", "griddepcontrol.wait"},
    {"nanosleep", "nanosleep.u32 $0"},

    // Clusters and mbarriers.
    {"barrier.cluster.*|wgmma.(fence|commit_group|wait_group).*", R"(\0 <all>)"},
    {"setmaxnreg.*", R"(\0 256)"}, // LLVM has verified the count.
    {"mapa.*", "mapa<space>.u64 $0, $1, $2"},
    {"getctarank.*", "getctarank<space>.u64 $0, $1"},
    {"isspacep.shared.cluster", "isspacep.shared::cluster $0, $1"},
    {"mbarrier.pending.count", "mbarrier.pending_count.b64 <all>"},
    {"mbarrier.(arrive|arrive.drop)(.expect.tx|.noComplete)?(.relaxed)?(.scope.*|.shared)?",
     R"(mbarrier.<_\1><_\2>\3<space>.b64 <sink><all>)"},
    {"mbarrier.(init|inval|(expect|complete).tx|(test|try).wait)(.parity)?(.tl)?(.relaxed)?.*",
     R"(mbarrier.<_\1>\4\6<space>.b64 <all>)"},
    {"cp.async.mbarrier.arrive.*", R"(\0.b64 <all>)"},

    // Bulk and tensor copies. A flag near the end says whether the mask counts.
    {"cp.async.bulk.(commit|wait).group(.read)?", R"(cp.async.bulk.\1_group\2 <all>)"},
    {"prefetch.tensormap|cp.async.bulk(.tensor)?.prefetch.*", "prefetch.L2 [$0]"},
    {"cp.async.bulk.shared.cta.to.global", "cp.async.bulk.global.shared.bulk_group [$0], [$1], $2"},
    {"cp.async.bulk.shared.cta.to.cluster", "cp.async.bulk.shared.shared<signal> [$0], [$2], $3, [$1]"},
    {"cp.async.bulk.global.to.shared.cta", "cp.async.bulk.shared.global<signal> [$0], [$2], $3, [$1]"},
    {"cp.async.bulk.global.to.shared.cluster",
     "@$6 cp.async.bulk.shared.global<signal>.multicast::cluster [$0], [$2], $3, [$1], $4;"
     "@!$6 cp.async.bulk.shared.global<signal> [$0], [$2], $3, [$1]"},
    {"cp.async.bulk.tensor.s2g.tile.([1-5])d",
     R"(cp.async.bulk.tensor.\1d.global.shared.bulk_group <tile1\1>, [$0])"},
    {"cp.async.bulk.tensor.reduce.([a-z]*).tile.([1-5])d",
     R"(cp.reduce.async.bulk.tensor.\2d.global.shared.\1.bulk_group <tile1\2>, [$0])"},
    {"cp.async.bulk.tensor.g2s.cta.tile.([1-5])d",
     R"(cp.async.bulk.tensor.\1d.shared.global<signal> [$0], <tile2\1>, [$1])"},
    {"cp.async.bulk.tensor.g2s.tile.([1-5])d",
     R"(@<end3> cp.async.bulk.tensor.\1d.shared.global<signal>.multicast::cluster [$0], <tile2\1>, [$1], <end5>;)"
     R"(@!<end3> cp.async.bulk.tensor.\1d.shared.global<signal> [$0], <tile2\1>, [$1])"},

    // Warps.
    {"activemask", "activemask.b32 $0"},
    {"(shfl.sync.*)[.].32", R"(\1.b32 $0, $2, $3, $4, $1)"},
    {"(shfl.sync.*)[.].32p", R"(\1.b32 $0|$1, $3, $4, $5, $2)"},
    {"(shfl.*)[.].32", R"(\1.b32 <all>)"},
    {"(shfl.*)[.].32p", R"(\1.b32 $0|$1, $2, $3, $4)"},
    {"vote.*sync", R"(\0.<type> $0, $2, $1)"},
    {"vote.*", R"(\0.<type> <all>)"},
    {"redux.sync.u(min|max)", R"(redux.sync.\1.u32 <all>)"},
    {"redux.sync.(add|and|or|xor|min|max)", R"(\0.s32 <all>)"},
    {"redux.sync.f(min|max)(.*)", R"(redux.sync.\1\2.f32 <all>)"},
    {"match.any.sync.i(..)", R"(match.any.sync.b\1 $0, $2, $1)"},
    {"match.all.sync.i(..)p", R"(match.all.sync.b\1 $0|$1, $3, $2)"},
    {"elect.sync", "elect.sync $0|$1, $2"},

    // Floating point.
    {"(add|mul|fma|div|rcp|r?sqrt|sin|cos|lg2|ex2|neg)"
     "(([.](r[nzmp]|ftz|sat|relu|approx|full))*)([.](d|f|b?f16|b?f16x2))?",
     R"(\1\2.<type> <all>)"},
    {"f(abs|min|max)(.ftz)?(.nan)?(.xorsign.abs)?([.].*)?", R"(\1\2<\3>\4.<type> <all>)"},
    {"(floor|ceil|trunc|round|saturate)(.ftz)?[.][fd]", R"(cvt.<\1>\2.<type>.<type> <all>)"},

    // Conversions.
    {"([fd])2(u?i|u?ll)[.](r[nzmp])(.ftz)?", R"(cvt.\3i\4.<\2>.<\1> <all>)"},
    {"(u?i|u?ll|d|ff?)2([fdh]|b?f16|b?f16x2|tf32)([.]r.*)", R"(cvt\3.<\2>.<\1> <all>)"},
    {"(ff|f16x2).to.(e4m3x2|e5m2x2)(.*)", R"(cvt\3.satfinite.\2.<\1> <all>)"},
    {"(e4m3x2|e5m2x2).to.f16x2(.*)", R"(cvt\2.f16x2.\1 <all>)"},
    {"d2i.lo", "mov.b64 {$0, _}, $1"},
    {"d2i.hi", "mov.b64 {_, $0}, $1"},
    {"lohi.i2d", "mov.b64 $0, {$1, $2}"},
    {"move[.].*", "mov.b<bits> $0, $1"},

    // Integers and bits.
    {"(mulhi|mul24|sad)[.](.*)", R"(<\1>.<\2> <all>)"},
    {"idp4a.(.).(.)", R"(dp4a.\132.\232 <all>)"},
    {"idp2a.(.).(.)", R"(@$3 dp2a.hi.\132.\232 $0, $1, $2, $4; @!$3 dp2a.lo.\132.\232 $0, $1, $2, $4)"},
    {"flo.(.)", R"(@$2 bfind.shiftamt.\1<argument> $0, $1; @!$2 bfind.\1<argument> $0, $1)"},
    {"prmt(.f4e|.b4e)?|fns|bmsk.*", R"(\0.b32 <all>)"},
    {"prmt.*", R"(\0.b32 $0, $1, 0, $2)"},
    {"sext(.*)", R"(szext\1.s32 <all>)"},
    {"zext(.*)", R"(szext\1.u32 <all>)"},
    {"fsh([lr]).clamp", R"(shf.\1.clamp.b<bits> $0, $2, $1, $3)"},

    // Memory.
    {"ldu.global.*", "ld.global.b<bits> $0, [$1]"},
    {"atomic.(min|max).gen.i(.*)", R"(atom.\1\2<space>.s<bits> <all>)"},
    {"atomic.([a-z]*).gen.[fi](.*)", R"(atom.\1\2<space>.<type> <all>)"},
    {"isspacep.(const|global|local|shared)", R"(\0 $0, $1)"},
    {"(prefetchu?|applypriority|discard).*[.]L[12].*", "prefetch.L2 [$0]"},
    {"(cp.async.c[ag].shared.global)[.]([0-9]*)", R"(\1 [$0], [$1], \2)"},
    {"(cp.async.c[ag].shared.global)[.]([0-9]*).s", R"(\1 [$0], [$1], \2, $2)"},
    {"cp.async.(commit|wait).(group|all)", R"(cp.async.\1_\2 <all>)"},

    // Matrices. The name of a product gives only the types that can vary.
    {"(ld|st)matrix.*", R"(\0<space> <all>)"},
    {"(wmma.*(load|store).*[.](row|col))(.stride)?(.*)", R"(\1\5.sync<space> <all>)"},
    {"mma(.sp)?(.ordered.metadata)?(.*e[45]m[32].*)", R"(mma\1\3.sync <all>)"},
    {"(w?mma)(.sp)?(.ordered.metadata)?(.*[.](row|col))(.satfinite|.r[nzmp])?[.]"
     "([a-z]+[0-9]+([.][a-z]+[0-9]+)?)(.satfinite)?", R"(\1\2\4\6\9.sync.<*\7> <all>)"}};
// clang-format on

/// The types of D, A, B and C, from those in an intrinsic's name.
std::string productTypes(StringRef named) {
  const auto [first, second] = named.split('.');
  if (first == "f16" || first == "f32")
    return concat(first, ".f16.f16.", second);
  const char *sum = first == "f64"        ? "f64"
                    : first.contains('f') ? "f32"
                                          : "s32";
  return concat(sum, '.', first, '.', second.empty() ? first : second, '.',
                sum);
}

std::string typeName(const Type *type) {
  if (const auto *pair = dyn_cast<FixedVectorType>(type))
    return concat(typeName(pair->getElementType()), 'x',
                  pair->getNumElements());
  if (type->isIntegerTy(1))
    return "pred";
  const char *letter = type->isIntegerTy() ? "b" : "f";
  return concat(type->isBFloatTy() ? "bf" : letter,
                type->getScalarSizeInBits());
}

/// Lists all the results and arguments as PTX operands, with the addresses in
/// brackets.
std::string operandList(const FunctionType &type) {
  const Type *result = type.getReturnType();
  const unsigned results = result->isStructTy() ? result->getStructNumElements()
                                                : !result->isVoidTy();
  SmallVector<std::string> operands;
  for (unsigned index = 0; index < results + type.getNumParams(); ++index)
    operands.push_back(index >= results &&
                               type.getParamType(index - results)->isPointerTy()
                           ? concat("[$", index, ']')
                           : concat('$', index));
  return gantry::join(operands, ", ");
}

/// A tensor map's operand, and as many coordinates as follow it.
std::string tileOperand(unsigned map, unsigned rank) {
  SmallVector<std::string> coordinates;
  for (unsigned index = 1; index <= rank; ++index)
    coordinates.push_back(concat('$', map + index));
  return concat("[$", map, ", {", gantry::join(coordinates, ", "), "}]");
}

/// The name of an intrinsic has a dot where PTX has an underscore.
std::string withUnderscores(StringRef dotted) {
  std::string word = dotted.str();
  std::replace(word.begin() + !word.empty(), word.end(), '.', '_');
  return word;
}

std::string meaningOf(StringRef word, const Function &intrinsic) {
  Type *result = intrinsic.getReturnType();
  if (word.consume_front("*"))
    return productTypes(word);
  if (word.consume_front("_"))
    return withUnderscores(word);
  if (word.consume_front("tile"))
    return tileOperand(word[0] - '0', word[1] - '0');
  if (word.consume_front("end"))
    return concat('$', intrinsic.arg_size() - (word[0] - '0'));
  if (word == "sink")
    return result->isVoidTy() ? "_, " : "";
  if (word == "all")
    return operandList(*intrinsic.getFunctionType());
  if (word == "type")
    return typeName(result);
  if (word == "bits")
    return concat(
        intrinsic.getDataLayout().getTypeSizeInBits(result).getFixedValue());
  if (word == "argument")
    return concat(intrinsic.getArg(0)->getType()->getScalarSizeInBits());
  if (word == "space")
    return intrinsic.getArg(0)->getType()->getPointerAddressSpace() ==
                   simt::kSharedAddressSpace
               ? ".shared"
               : "";
  return StringSwitch<StringRef>(word)
      .Cases({"f", "ff"}, "f32")
      .Case("d", "f64")
      .Case("h", "f16")
      .Case("s", "s16")
      .Case("us", "u16")
      .Case("i", "s32")
      .Case("ui", "u32")
      .Case("ll", "s64")
      .Case("ull", "u64")
      .Case("signal", ".mbarrier::complete_tx::bytes")
      .Case(".nan", ".NaN")
      .Case("floor", "rmi")
      .Case("ceil", "rpi")
      .Case("trunc", "rzi")
      .Case("round", "rni")
      .Case("saturate", "sat")
      .Case("mulhi", "mul.hi")
      .Case("mul24", "mul24.lo")
      .Default(word)
      .str();
}

/// Replaces \0 to \9, and then what is in angle brackets.
std::string fillIn(StringRef text, ArrayRef<StringRef> groups,
                   const Function &intrinsic) {
  std::string result;
  size_t opened = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\')
      result += groups[text[++i] - '0'];
    else if (text[i] == '<')
      opened = result.size();
    else if (text[i] == '>')
      result.replace(opened, result.size(),
                     meaningOf(StringRef(result).substr(opened), intrinsic));
    else
      result += text[i];
  }
  return result + ';';
}

} // namespace

std::string spellIntrinsic(const Function &intrinsic) {
  // The verifier has checked the type of every intrinsic that LLVM knows.
  if (!intrinsic.isTargetIntrinsic())
    return "";
  StringRef name = Intrinsic::getBaseName(intrinsic.getIntrinsicID());
  if (!name.consume_front("llvm.nvvm."))
    return "";
  SmallVector<StringRef> groups;
  for (const Rule &rule : kRules)
    if (Regex(rule.pattern).match(name, &groups) && groups[0] == name)
      return fillIn(rule.text, groups, intrinsic);
  return "";
}

} // namespace gantry::cpu::nvvm
