// Knows which instructions the CPU device lacks, and from which chip on the
// others exist, as the PTX manual's notes on target ISAs say.

#include "cpu/compiler/ptx/Operation.h"
#include "runtime/support/process/Settings.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

/// Whether the instruction's name and modifiers include all the words, which
/// are separated by dots. A word that ends in a colon need only begin one.
bool hasAll(const ParsedInstruction &instruction, StringRef words) {
  return all_of(split(words, '.'), [&](StringRef word) {
    const auto matches = [&](StringRef own) {
      return word.ends_with(':') ? own.starts_with(word) : own == word;
    };
    return matches(instruction.name) || any_of(instruction.modifiers, matches);
  });
}

/// Each row has patterns for `hasAll`, separated by spaces.
template <typename Fact>
struct Entry {
  const char *patterns;
  Fact fact;
};

/// Returns the fact of the first row that the instruction matches, or zero.
template <typename Fact, size_t Count>
Fact lookUp(const Entry<Fact> (&table)[Count],
            const ParsedInstruction &instruction) {
  for (const auto &[patterns, fact] : table)
    for (const StringRef pattern : split(patterns, ' '))
      if (hasAll(instruction, pattern))
        return fact;
  return {};
}

constexpr Entry<const char *> kMissing[] = {
    {"tcgen05", "tcgen05"},
    {"im2col im2col: im2col_no_offs", "im2col copies"},
    {"tile::gather4 tile::scatter4", "gathering or scattering copies"},
    {"cta_group::2", "operations on pairs of blocks"},
    {"cp_mask", "masked bulk copies"},
    {"st.bulk", "st.bulk"},
    {"red.async", "red.async"},
    {"st.async.release", "st.async to global memory"},
    {"isspacep.param isspacep.param:", "isspacep for parameters"},
    {"add.f32.f16 add.f32.bf16 sub.f32.f16 sub.f32.bf16 fma.f32.f16 "
     "fma.f32.bf16",
     "arithmetic of mixed precision"},
    {"wgmma.sp", "sparse wgmma"},
    {"block_scale mma.kind:",
     "products of block-scaled or 4- and 6-bit floats"},
    {"e2m1x2 e2m1x4 e2m3x2 e2m3x4 e3m2x2 e3m2x4 ue8m0x2",
     "conversions of 4- and 6-bit floats or their scales"},
    {"cvt.rs", "stochastic rounding"},
    {"ldmatrix.m16n16 ldmatrix.m8n16 stmatrix.m16n8",
     "loads and stores of 8-bit matrices"},
    {"multimem", "multimem"},
    {"clusterlaunchcontrol", "cluster launch control"},
    {"tex tld4 txq istypep", "textures"},
    {"suld sust sured suq", "surfaces"}};

constexpr Entry<unsigned> kFirstChips[] = {
    {"f32x2 redux.f32", 100},
    {"wgmma setmaxnreg tensormap stmatrix elect mapa getctarank griddepcontrol "
     "cluster shared::cluster bulk st.async try_wait expect_tx complete_tx "
     "s16x2 u16x2 add.bf16 sub.bf16 mul.bf16 add.bf16x2 sub.bf16x2 mul.bf16x2 "
     "f64.m16n8k4 f64.m16n8k8 f64.m16n8k16 atom.v2 atom.v4 atom.v8 red.v2 "
     "red.v4 red.v8",
     90},
    {"e4m3 e5m2 e4m3x2 e5m2x2", 89},
    {"xorsign", 86},
    {"cp mbarrier redux bf16 bf16x2 tf32 mma.f64 mma.sp mma.sp: mma.and "
     "mma.m16n8k16 mma.m16n8k32 mma.m16n8k64 mma.m16n8k128 mma.m16n8k256 NaN "
     "min.f16 max.f16 min.f16x2 max.f16x2 relu createpolicy",
     80},
    {"ldmatrix movmatrix tanh ex2.f16 ex2.f16x2 m16n8k8 m8n8k16 m8n8k32 "
     "m8n8k128",
     75},
    {"wmma.s8 wmma.u8 cvt.pack", 72},
    {"wmma mma match nanosleep", 70}};

} // namespace

void chooseChip(TranslationUnit &unit, StringRef target) {
  const unsigned own = settings().cpuNvidiaChip;
  unsigned wanted = 0;
  StringRef suffix = target.substr(target.find('_') + 1);
  suffix.consumeInteger(10, wanted);
  // A target such as sm_90a has instructions that later chips lack.
  if (own != 0 && (wanted > own || (suffix == "a" && wanted != own)))
    fail("the module's target is ", target,
         ", which the CPU device cannot run as sm_", own,
         "; set GANTRY_CPU_NVIDIA_CHIP to that chip, or compile for this one");
  unit.roundingChip = own != 0 ? own : (wanted >= 70 ? wanted : 80);
  unit.limitingChip = own != 0 && wanted != 0 ? wanted : own;
  unit.hasSpecificInstructions = own == 0 || wanted == 0 || suffix == "a";
}

void refuseMissingFeature(const ParsedInstruction &instruction) {
  if (const char *feature = lookUp(kMissing, instruction))
    failAsUnsupported("has no ", feature);
}

unsigned firstChipOf(const ParsedInstruction &instruction) {
  if ((instruction.name == "min" || instruction.name == "max") &&
      instruction.operands.size() == 4)
    return 100;
  for (const Operand &operand : instruction.operands)
    if (const StringRef name = operand.name; is_contained(
            {"%clusterid", "%nclusterid", "%cluster_ctaid", "%cluster_nctaid",
             "%cluster_ctarank", "%cluster_nctarank", "%is_explicit_cluster"},
            name.split('.').first))
      return 90;
  return lookUp(kFirstChips, instruction);
}

} // namespace gantry::cpu::ptx
