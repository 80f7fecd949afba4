// Writes the thunks as LLVM IR, and not as C++ in the engine, so that an
// executable behaves as the JIT does.

#include "engine/jit/Thunks.h"

#include "engine/lowering/LibraryNames.h"
#include "engine/lowering/host/Passes.h"
#include "runtime/support/Error.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace gantry::engine {
namespace {

class ThunkWriter : IRBuilder<> {
public:
  ThunkWriter(llvm::Module &code, const SymbolLocations &locations)
      : IRBuilder(code.getContext()), code(code), locations(locations) {}

  void addPackedFunctions(bool isChecked) {
    for (Function *function : definitions()) {
      Argument *slots = define(kPackedPrefix + function->getName().str(),
                               getVoidTy(), {getPtrTy()})
                            ->getArg(0);
      if (isChecked)
        callLibrary(kBeginChecksSymbol, getVoidTy(), {});
      if (threaded.contains(function))
        callLibrary(kOwnStreamsSymbol, getVoidTy(), {});
      const auto slot = [&](size_t index) {
        return CreateLoad(getPtrTy(),
                          CreateConstGEP1_64(getPtrTy(), slots, index));
      };
      SmallVector<Value *> arguments;
      for (const Argument &argument : function->args())
        arguments.push_back(
            CreateLoad(argument.getType(), slot(argument.getArgNo())));
      CallInst *result = callOutOfLine(function, arguments);
      if (!result->getType()->isVoidTy())
        CreateStore(result, slot(arguments.size()));
      if (isChecked)
        callLibrary(kEndChecksSymbol, getVoidTy(), {});
      CreateRetVoid();
    }
  }

  /// Defines `name` to call the functions of the global `list` by priority.
  void addStructors(StringRef name, StringRef list, bool reversed) {
    std::multimap<uint64_t, Function *> byPriority;
    if (const GlobalVariable *global = code.getGlobalVariable(list))
      for (const Use &use : global->getInitializer()->operands()) {
        const auto *row = cast<Constant>(use);
        if (auto *function = dyn_cast<Function>(row->getAggregateElement(1)))
          byPriority.emplace(
              cast<ConstantInt>(row->getAggregateElement(0U))->getZExtValue(),
              function);
      }
    auto functions = to_vector(make_second_range(byPriority));
    if (reversed)
      std::ranges::reverse(functions);
    define(name, getVoidTy(), {});
    for (Function *function : functions)
      callOutOfLine(function, {});
    CreateRetVoid();
  }

  void addStart(const std::string &entry, const std::string &expected) {
    Function *function = findEntry(entry, expected);
    define(kStartSymbol, getInt32Ty(), {});
    Value *result = callOutOfLine(function, {});
    Type *type = result->getType();
    Value *status = getInt32(0);
    if (type->isIntegerTy(32) && expected.empty())
      status = exitStatusFor(result);
    else if (!type->isVoidTy())
      status = statusAfterOutput(
          print(result, /*asRunner=*/!expected.empty() || type->isFloatTy()));
    CreateRet(status);
  }

  /// A failed cf.assert prints its message and aborts, which would lose the
  /// message and all before it when the output is not a terminal.
  void flushBeforeAborts() {
    for (CallInst *abort : callsOf("abort")) {
      SetInsertPoint(abort);
      callLibrary("fflush", getInt32Ty(), Constant::getNullValue(getPtrTy()));
    }
  }

  /// Once other threads run parts of a call, it cannot be left early, and its
  /// streams may be used and destroyed where it does not see.
  void makeCallable() {
    SmallVector<CallInst *> sharing = callsOf("__kmpc_fork_call");
    for (const Function &function : code)
      if (function.getName().starts_with("mlirAsyncRuntime") &&
          !function.getName().ends_with("Ref"))
        append_range(sharing, callsOf(function.getName()));
    for (CallInst *call : sharing) {
      SetInsertPoint(call);
      callLibrary(kThreadsSymbol, getVoidTy(), {});
      threaded.insert(call->getFunction());
    }
    for (size_t next = 0; next < threaded.size(); ++next)
      for (User *user : threaded[next]->users()) {
        auto *instruction = dyn_cast<Instruction>(user);
        threaded.insert(instruction ? instruction->getFunction() : user);
      }
    reportAssertions();
    reportTaskFailure();
    route("mgpuMemAlloc");
    route("mgpuModuleGetFunction");
    for (const char *name :
         {"mgpuStreamCreate", "mgpuStreamDestroy", "mgpuStreamWaitEvent",
          "mgpuStreamSynchronize", "mgpuEventSynchronize", "mgpuEventDestroy"})
      route(name);
  }

  void timeLaunches(StringRef launcher) {
    for (CallInst *launch : callsOf(launcher)) {
      SetInsertPoint(launch);
      Value *timer = code.getOrInsertGlobal(kTimerSymbol, getInt8Ty());
      Value *label = CreateGlobalString(labelOf(launch->getArgOperand(0)));
      Value *timing = callLibrary(kBeforeLaunchSymbol, getPtrTy(), timer);
      SetInsertPoint(launch->getNextNode());
      callLibrary(kAfterLaunchSymbol, getVoidTy(), {timer, label, timing});
    }
  }

private:
  /// The program's functions that can be called from outside.
  SmallVector<Function *> definitions() const {
    SmallVector<Function *> functions;
    for (Function &function : code)
      if (!function.isDeclaration() && !function.hasLocalLinkage() &&
          !function.isVarArg() && !added.contains(&function))
        functions.push_back(&function);
    return functions;
  }

  /// The symbol of a library's function, whose name the program may have taken.
  std::string libraryName(StringRef name) const {
    const GlobalValue *own = code.getNamedValue(name);
    return librarySymbol(
        name, code.getFunction(librarySymbol(name, /*isTaken=*/true)) ||
                  (own && !own->isDeclaration()));
  }

  SmallVector<CallInst *> callsOf(StringRef name) const {
    SmallVector<CallInst *> calls;
    if (Function *function = code.getFunction(libraryName(name)))
      for (User *user : function->users())
        if (auto *call = dyn_cast<CallInst>(user);
            call && call->getCalledFunction() == function)
          calls.push_back(call);
    return calls;
  }

  /// A cf.assert is a puts and then an abort.
  void reportAssertions() {
    for (CallInst *print : callsOf("puts")) {
      const auto *next = dyn_cast<CallInst>(print->getNextNode());
      if (!next || next->getCalledOperand()->getName() != libraryName("abort"))
        continue;
      SetInsertPoint(print);
      callLibrary(kAssertionSymbol, getVoidTy(), print->getArgOperand(0));
    }
  }

  void reportTaskFailure() {
    for (CallInst *exit : callsOf("exit"))
      if (exit->getFunction()->getName() == kTaskFailureDestructor) {
        SetInsertPoint(exit);
        callLibrary(kTaskFailureSymbol, getVoidTy(), {});
        exit->eraseFromParent();
      }
  }

  void route(StringRef name) {
    for (CallInst *call : callsOf(name)) {
      SmallVector<Value *> arguments = {call->getCalledOperand()};
      append_range(arguments, call->args());
      SetInsertPoint(call);
      const bool abandons = name == "mgpuStreamDestroy" && !followsWait(call);
      call->replaceAllUsesWith(callLibrary(
          abandons ? kAbandonStreamSymbol : kRoutedPrefix + name.str(),
          call->getType(), arguments));
      call->eraseFromParent();
    }
  }

  /// Whether the stream of `call` has just been synchronised.
  static bool followsWait(const CallInst *call) {
    const auto *wait = dyn_cast_or_null<CallInst>(call->getPrevNode());
    return wait &&
           wait->getCalledOperand()->getName() == "mgpuStreamSynchronize" &&
           std::ranges::equal(wait->args(), call->args());
  }

  /// Starts a function, and leaves the builder in it.
  Function *define(const Twine &name, Type *result, ArrayRef<Type *> inputs) {
    if (code.getNamedValue(name.str()))
      fail(locations.prefix(name.str()), "the name '", name.str(),
           "' is reserved");
    Function *function =
        Function::Create(FunctionType::get(result, inputs, false),
                         GlobalValue::ExternalLinkage, name, code);
    added.insert(function);
    SetInsertPoint(BasicBlock::Create(Context, "", function));
    SetCurrentDebugLocation({});
    return function;
  }

  /// Inlining would compile the function twice.
  CallInst *callOutOfLine(Function *function, ArrayRef<Value *> arguments) {
    CallInst *call = CreateCall(function, arguments);
    call->setCallingConv(function->getCallingConv());
    call->setIsNoInline();
    return call;
  }

  /// The last `variadic` arguments stand for the function's "...".
  Value *callLibrary(StringRef name, Type *result, ArrayRef<Value *> arguments,
                     size_t variadic = 0) {
    const auto types =
        map_to_vector(arguments.drop_back(variadic),
                      [](Value *value) { return value->getType(); });
    return CreateCall(
        code.getOrInsertFunction(
            libraryName(name), FunctionType::get(result, types, variadic != 0)),
        arguments);
  }

  static std::string resultName(const Type *type) {
    if (type->isVoidTy())
      return "void";
    if (type->isIntegerTy(32) || type->isIntegerTy(64))
      return concat('i', type->getIntegerBitWidth());
    return type->isFloatTy() ? "f32" : type->isDoubleTy() ? "f64" : "";
  }

  Function *findEntry(const std::string &entry, const std::string &expected) {
    Function *function = code.getFunction(entry);
    if (!function || function->isDeclaration() || added.contains(function)) {
      std::vector<std::string> others;
      for (const Function *other : definitions())
        if (other->arg_empty())
          others.push_back(other->getName().str());
      fail("entry point not found: the program has no function '", entry, '\'',
           others.empty() ? "" : "; -e can name one of: ", join(others, ", "));
    }
    const std::string subject =
        concat(locations.prefix(entry), "the entry point '", entry, "' ");
    if (!function->arg_empty())
      fail(subject, "takes arguments; give each with --input");
    const std::string actual = resultName(function->getReturnType());
    if (actual.empty())
      fail(subject, "must return nothing, or one i32, i64, index, f32 or f64; "
                    "--output takes other results");
    if (!expected.empty() && expected != "any" && expected != actual)
      fail(subject, "returns ", actual, ", but --entry-point-result is ",
           expected);
    return function;
  }

  /// A status has 8 bits, and 256 must not pass for success.
  Value *exitStatusFor(Value *result) {
    Value *low = CreateAnd(result, 0xff);
    return CreateSelect(CreateIsNull(low),
                        CreateZExt(CreateIsNotNull(result), getInt32Ty()), low);
  }

  /// Prints the result in mlir-runner's format, which has "INF" but "nan". With
  /// `asRunner` it also bypasses stdio's buffer as mlir-runner does, so in a
  /// pipe the result comes first, which LLVM's tests expect. Returns an i1 that
  /// says whether the output failed.
  Value *print(Value *result, bool asRunner) {
    Value *format = nullptr;
    if (result->getType()->isIntegerTy()) {
      result = CreateSExt(result, getInt64Ty());
      format = CreateGlobalString("%lld\n");
    } else {
      result = CreateFPExt(result, getDoubleTy());
      format = CreateGlobalString("%e\n");
      for (const auto &[kind, text] :
           {std::pair(fcInf, "%E\n"), std::pair(fcNan, "nan\n")})
        format = CreateSelect(createIsFPClass(result, kind),
                              CreateGlobalString(text), format);
    }
    SmallVector<Value *> arguments = {format, result};
    if (asRunner)
      arguments.insert(arguments.begin(), getInt32(1));
    Value *failed = CreateIsNeg(callLibrary(asRunner ? "dprintf" : "printf",
                                            getInt32Ty(), arguments,
                                            /*variadic=*/1));
    if (asRunner)
      return failed;
    return CreateOr(
        failed, CreateIsNeg(callLibrary("fflush", getInt32Ty(), loadStdout())));
  }

  Value *loadStdout() {
    return CreateLoad(getPtrTy(), code.getOrInsertGlobal("stdout", getPtrTy()));
  }

  /// An executable may link no Gantry library, so it reports this failure
  /// itself.
  Value *statusAfterOutput(Value *failed) {
    Function *function = GetInsertBlock()->getParent();
    BasicBlock *report = BasicBlock::Create(Context, "", function);
    BasicBlock *done = BasicBlock::Create(Context, "", function);
    CreateCondBr(failed, report, done);
    SetInsertPoint(report);
    callLibrary("perror", getVoidTy(),
                CreateGlobalString("gantry: cannot write to stdout"));
    // Otherwise the check at exit would report the failure again.
    callLibrary("clearerr", getVoidTy(), loadStdout());
    CreateBr(done);
    SetInsertPoint(done);
    return CreateZExt(failed, getInt32Ty());
  }

  /// MLIR looks a kernel up by name, in a module that it keeps in the global
  /// <binary>_module. All the kernels of one function have the same name.
  std::string labelOf(Value *kernel) const {
    const auto *lookUp = dyn_cast<CallInst>(kernel);
    if (!lookUp || lookUp->arg_size() != 2)
      return "(unknown)";
    const auto *name = dyn_cast<GlobalVariable>(lookUp->getArgOperand(1));
    const auto *text = name && name->hasInitializer()
                           ? dyn_cast<ConstantDataArray>(name->getInitializer())
                           : nullptr;
    std::string label =
        text && text->isCString() ? text->getAsCString().str() : "(unknown)";
    if (const auto *load = dyn_cast<LoadInst>(lookUp->getArgOperand(0))) {
      StringRef binary = load->getPointerOperand()->getName();
      binary.consume_back("_module");
      const auto place = locations.bySymbol.find(binary.str());
      label += concat(" (",
                      place == locations.bySymbol.end() ? binary.str()
                                                        : place->second,
                      ')');
    }
    return label;
  }

  llvm::Module &code;
  const SymbolLocations &locations;
  SmallPtrSet<const Function *, 16> added;
  /// The functions that may give work to other threads, and the functions and
  /// constants that refer to those.
  SetVector<User *> threaded;
};

} // namespace

void addThunks(llvm::Module &code, const Options &options,
               const SymbolLocations &locations) {
  ThunkWriter writer(code, locations);
  if (options.timeKernels) {
    writer.timeLaunches("mgpuLaunchKernel");
    writer.timeLaunches("mgpuLaunchClusterKernel");
  }
  if (options.callable)
    writer.makeCallable();
  writer.flushBeforeAborts();
  if (!options.entry.empty())
    writer.addStart(options.entry, options.entryResult);
  writer.addPackedFunctions(options.check);
  writer.addStructors(kConstructSymbol, "llvm.global_ctors",
                      /*reversed=*/false);
  writer.addStructors(kDestructSymbol, "llvm.global_dtors", /*reversed=*/true);
}

} // namespace gantry::engine
