// Finds the uses of a wgmma's accumulator, which must come after the wait for
// it. Each register of the result carries the product's ticket, through moves
// and into the next product, and any other use presents that ticket.

#include "cpu/compiler/instrument/Emitter.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace gantry::cpu::check {
namespace {

using simt::Builder;

/// Whether it only moves or repacks registers, which a GPU's compiler avoids by
/// allocating them suitably.
bool isMove(const Instruction &instruction) {
  return isa<PHINode, SelectInst, BitCastInst, TruncInst, ZExtInst, FreezeInst,
             InsertValueInst, ExtractValueInst, InsertElementInst,
             ExtractElementInst, ShuffleVectorInst>(instruction) ||
         instruction.isShift() || instruction.getOpcode() == Instruction::Or;
}

class Tickets {
public:
  explicit Tickets(Emitter &emitter) : emitter(emitter) {}

  void run() {
    for (Instruction &instruction : instructions(emitter.function))
      if (simt::isMarked(instruction, simt::kIsAsynchronous))
        issue(cast<CallInst>(instruction));
    if (holders.empty())
      return;
    SetVector<Instruction *> uses;
    size_t done = 0;
    while (done < holders.size())
      for (User *each : holders[done++]->users())
        if (auto *user = cast<Instruction>(each); !accumulations.contains(user))
          (isMove(*user) ? holders : uses).insert(user);
    propagate();
    for (const auto &[call, sum] : firstSums) {
      Builder b(call);
      Value *ticket = tickets.lookup_or(sum, b.getInt64(0));
      if (!isa<Constant>(sum))
        call->setArgOperand(
            1, b.CreateZExt(b.CreateIsNull(ticket), b.getInt32Ty()));
    }
    for (Instruction *use : uses) {
      Builder b(use);
      emitter.emit(b, Call::UseAccumulator,
                   {latestOf(b, *use), b.getInt32(emitter.addSite(*use))});
    }
  }

private:
  /// Builder::collective puts the stores of the inputs just before the call,
  /// and the loads of the outputs just after it. The accumulator comes first in
  /// both.
  void issue(CallInst &product) {
    const auto count = [&](unsigned operand) {
      return cast<ConstantInt>(product.getArgOperand(operand))->getZExtValue();
    };
    const uint64_t sums = count(5);
    Instruction *at = &product;
    for (uint64_t input = count(4); input != 0;)
      if (at = at->getPrevNode(); isa<StoreInst>(at) && --input < sums)
        accumulations.insert(at);
    Builder b(product.getNextNode());
    CallInst *ticket = emitter.emit(b, Call::Wgmma, {b.getInt32(0)});
    firstSums.emplace_back(ticket, cast<StoreInst>(at)->getValueOperand());
    at = ticket;
    for (uint64_t output = 0; output < sums;)
      if (at = at->getNextNode(); isa<LoadInst>(at)) {
        holders.insert(at);
        tickets[at] = ticket;
        ++output;
      }
  }

  Value *latestOf(Builder &b, const Instruction &user) const {
    Value *latest = nullptr;
    for (const Value *operand : user.operand_values())
      if (Value *ticket = tickets.lookup(operand); ticket && ticket != latest)
        latest = latest
                     ? b.CreateBinaryIntrinsic(Intrinsic::umax, latest, ticket)
                     : ticket;
    return latest;
  }

  void propagate() {
    SmallVector<PHINode *> phis;
    for (BasicBlock *block :
         ReversePostOrderTraversal<Function *>(&emitter.function))
      for (Instruction &instruction : *block) {
        if (!holders.contains(&instruction) || tickets.contains(&instruction))
          continue;
        Builder b(&instruction);
        auto *phi = dyn_cast<PHINode>(&instruction);
        Value *ticket = phi ? b.CreatePHI(b.getInt64Ty(), phi->getNumOperands())
                            : latestOf(b, instruction);
        tickets[&instruction] = ticket;
        if (phi)
          phis.push_back(phi);
      }
    for (PHINode *phi : phis)
      for (const auto [value, from] :
           zip(phi->incoming_values(), phi->blocks()))
        cast<PHINode>(tickets[phi])
            ->addIncoming(tickets.lookup_or(value, Builder(phi).getInt64(0)),
                          from);
  }

  Emitter &emitter;
  /// The values that may hold a part of an accumulator.
  SetVector<Instruction *> holders;
  DenseMap<const Value *, Value *> tickets;
  /// The stores that give a product its accumulator.
  DenseSet<const Instruction *> accumulations;
  /// Each Call::Wgmma, with the first register of its accumulator.
  SmallVector<std::pair<CallInst *, Value *>> firstSums;
};

} // namespace

void followAccumulators(Emitter &emitter) { Tickets(emitter).run(); }

} // namespace gantry::cpu::check
