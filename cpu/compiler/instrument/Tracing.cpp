// Cuts functions into segments, and emits the stores of their records.

#include "cpu/compiler/instrument/Tracing.h"

#include "cpu/compiler/instrument/Emitter.h"
#include "cpu/compiler/simt/Polls.h"
#include "cpu/compiler/simt/Probes.h"
#include "cpu/compiler/simt/Sites.h"
#include "cpu/exec/profile/Tracer.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace gantry::cpu::profile {
namespace {

using simt::Builder;

/// Whether it calls code that may write records of its own, or never return. A
/// yield or a point of convergence ends a segment too, so that the trace of a
/// thread that waits there shows how far it has come.
bool endsSegment(const Instruction &instruction) {
  if (const std::optional<simt::Op> op = simt::operationOf(instruction);
      op == simt::Op::Yield || op == simt::Op::Converge)
    return true;
  const auto *call = dyn_cast<CallInst>(&instruction);
  const Function *callee = call ? call->getCalledFunction() : nullptr;
  return call && (!callee || !callee->isDeclaration() || call->doesNotReturn());
}

/// Whether an address is known to be of the thread's own memory. Recording it
/// would keep that out of registers, and hide it from the checks.
bool isPrivate(Value *word) {
  using namespace PatternMatch;
  Value *pointer = nullptr;
  const auto address = m_PtrToInt(m_Value(pointer));
  return match(word, m_CombineOr(address, m_Add(address, m_Constant()))) &&
         isa<AllocaInst>(getUnderlyingObject(pointer, /*MaxLookup=*/0));
}

class FunctionTracing {
public:
  FunctionTracing(Function &function, ProbeTable &table)
      : function(function), table(table) {}

  void run() {
    EliminateUnreachableBlocks(function);
    DominatorTree dominators(function);
    LoopInfo loops(dominators);
    for (Loop *loop : loops.getLoopsInPreorder()) {
      simt::addEndOfIteration(*loop, loops, dominators);
      // The traces do not say which lanes had to take turns.
      if (const auto polls = simt::findPolls(loop->getBlocks());
          loop->isInnermost() && !polls.empty()) {
        Builder b(polls.front());
        simt::emitProbe(b, {Probe::NotModelled}, nullptr,
                        "lanes that wait for each other (as for a lock)");
      }
    }
    const SmallVector<BasicBlock *> order = simt::inWarpOrder(function, loops);
    enter();
    SmallPtrSet<BasicBlock *, 32> passed;
    for (BasicBlock *block : order) {
      passed.insert(block);
      trace(*block, any_of(successors(block), [&](BasicBlock *next) {
        return passed.contains(next);
      }));
    }
    for (Instruction *before : roomTests)
      testRoom(*before);
    table.slackWords = std::max(table.slackWords, words);
  }

private:
  /// Marks an instruction as none of the program's, for the checks.
  template <typename T>
  static T *own(T *made) {
    MDNode *mark = MDNode::get(made->getContext(), {});
    made->setMetadata(LLVMContext::MD_nosanitize, mark);
    made->setMetadata(check::kIsTracing, mark);
    return made;
  }

  Value *field(Builder &b, size_t offset) const {
    return b.CreatePtrAdd(cursor, b.getInt64(offset));
  }

  CallInst *callHost(Builder &b, const char *symbol, const char *signature) {
    CallInst *call = own(b.CreateCall(function.getParent()->getOrInsertFunction(
        symbol, simt::functionType(b.getContext(), signature))));
    call->setDoesNotThrow();
    return call;
  }

  void enter() {
    check::hoistAllocas(function); // A test of room splits the entry block.
    Builder b(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    cursor = callHost(b, kCursorSymbol, "p");
    Value *slot = field(b, offsetof(Cursor, depth));
    depth = own(b.CreateLoad(b.getInt64Ty(), slot));
    roomTests.push_back(
        own(b.CreateStore(b.CreateAdd(depth, b.getInt64(kDepthStep)), slot)));
  }

  /// A block that leads backwards always has a record. Threads wait for each
  /// other there when the traces are replayed, so their iterations stay apart.
  void trace(BasicBlock &block, bool leadsBack) {
    SmallVector<Instruction *> probes;
    for (Instruction *each : to_vector(make_pointer_range(block))) {
      if (simt::probeOf(*each)) {
        probes.push_back(each);
      } else if (endsSegment(*each)) {
        addSegment(std::exchange(probes, {}), *each);
        if (!cast<CallInst>(each)->doesNotReturn())
          // This holds the place, since what follows may be a probe that goes.
          roomTests.push_back(
              Builder(each->getNextNode()).Insert(new FreezeInst(depth)));
      }
    }
    Instruction &end = *block.getTerminator();
    if (leadsBack || !probes.empty())
      addSegment(probes, end);
    if (leadsBack)
      roomTests.push_back(&end);
    if (Builder b(&end); isa<ReturnInst>(end))
      own(b.CreateStore(depth, field(b, offsetof(Cursor, depth))));
  }

  uint32_t intern(StringRef name) {
    const size_t index = find(table.names, name) - table.names.begin();
    if (index == table.names.size())
      table.names.emplace_back(name);
    return index;
  }

  Probe describe(const Instruction &call, const simt::EmittedProbe &emitted) {
    Probe probe = emitted.probe;
    probe.name = intern(emitted.name);
    if (probe.kind > Probe::Branch && isPrivate(emitted.word))
      probe = {.kind = Probe::NotModelled,
               .name = intern(kLocalMemory),
               .line = probe.line};
    if (call.getFunction()->getSubprogram())
      probe.line = 0;
    if (const DILocation *place = check::placeOf(call)) {
      probe.file = intern(check::pathOf(*place));
      probe.line = place->getLine();
      probe.column = place->getColumn();
    }
    return probe;
  }

  void addSegment(ArrayRef<Instruction *> calls, Instruction &end) {
    Builder b(calls.empty() ? &end : calls.front());
    Value *slot = field(b, offsetof(Cursor, next));
    Value *start = own(b.CreateLoad(b.getPtrTy(), slot));
    own(b.CreateStore(b.CreateSub(b.getInt64(table.segments.size()), depth),
                      start));
    Segment segment = {static_cast<uint32_t>(table.probes.size()),
                       static_cast<uint32_t>(calls.size()), 0};
    const auto wordAt = [&](unsigned index) {
      return b.CreateConstGEP1_64(b.getInt64Ty(), start, index);
    };
    std::vector<Probe> wordless;
    for (Instruction *call : calls) {
      const std::optional<simt::EmittedProbe> emitted = simt::probeOf(*call);
      if (!emitted)
        continue;
      const Probe probe = describe(*call, *emitted);
      (probe.hasWord() ? table.probes : wordless).push_back(probe);
      b.SetInsertPoint(call);
      if (probe.hasWord())
        own(b.CreateStore(emitted->word, wordAt(++segment.words)));
      call->eraseFromParent();
      RecursivelyDeleteTriviallyDeadInstructions(emitted->word);
    }
    append_range(table.probes, wordless);
    table.segments.push_back(segment);
    words += segment.words + 1;
    b.SetInsertPoint(&end);
    own(b.CreateStore(wordAt(segment.words + 1), slot));
  }

  void testRoom(Instruction &before) {
    Builder b(&before);
    const auto read = [&](size_t offset) {
      return own(b.CreateLoad(b.getPtrTy(), field(b, offset)));
    };
    Value *next = read(offsetof(Cursor, next));
    b.SetInsertPoint(check::insertColdBlock(
        b.CreateICmpUGT(next, read(offsetof(Cursor, limit))), &before, true));
    callHost(b, kMakeRoomSymbol, "v");
  }

  Function &function;
  ProbeTable &table;
  Value *cursor = nullptr, *depth = nullptr;
  /// Room is tested before each of these, so that no segment runs twice between
  /// two tests.
  SmallVector<Instruction *> roomTests;
  size_t words = 0;
};

} // namespace

ProbeTable addTracing(simt::Form &form) {
  ProbeTable table;
  for (const GlobalVariable &global : form.module.globals())
    if (global.getAddressSpace() == simt::kConstantAddressSpace)
      table.constants.emplace_back(global.getName());
  for (Function &function : form.module)
    if (!function.isDeclaration()) {
      check::dropInferredAttributes(function);
      FunctionTracing(function, table).run();
    }
  if (Function *probe = form.module.getFunction(simt::kProbeFunction))
    probe->eraseFromParent();
  form.symbols.merge(tracerCalls());
  return table;
}

} // namespace gantry::cpu::profile
