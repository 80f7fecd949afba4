// Translates the module level of PTX: its variables, the declarations of its
// kernels and functions, and its source positions.

#include "cpu/compiler/ptx/Body.h"
#include "cpu/compiler/simt/Probes.h"

#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

constexpr size_t kMaxKernelParameterBytes = 32764;

/// Runs `work`, putting the line before the message of an Error.
void atLine(unsigned line, function_ref<void()> work) {
  try {
    work();
  } catch (const Error &error) {
    fail("line ", line, " of the PTX: ", error.what());
  }
}

/// LLVM prints MLIR's dynamic shared memory as one over-aligned byte. The
/// wrapper repairs that in plain PTX, but cannot inside a fatbin.
bool isDynamicShared(const Variable &variable) {
  return variable.space == Space::Shared &&
         (variable.isExtern || (!variable.isArray && variable.alignment > 1 &&
                                variable.type == DataType{DataType::Bits, 8}));
}

/// Returns the fields of an initialised variable: arrays of bytes, with a
/// pointer wherever the initial value holds an address.
SmallVector<Type *> layoutOf(const Variable &variable, LLVMContext &context) {
  SmallVector<Type *> fields;
  size_t end = 0;
  const auto addBytesUpTo = [&](size_t offset) {
    fields.push_back(ArrayType::get(Type::getInt8Ty(context), offset - end));
    end = offset;
  };
  for (const Variable::Relocation &address : variable.relocations) {
    addBytesUpTo(address.offset);
    fields.push_back(PointerType::getUnqual(context));
    end += sizeof(void *);
  }
  addBytesUpTo(variable.initial.size());
  addBytesUpTo(variable.bytes);
  return fields;
}

Constant *addressOf(TranslationUnit &unit,
                    const Variable::Relocation &address) {
  const auto found = unit.symbols.find(address.symbol);
  if (found == unit.symbols.end() || !found->second.value)
    fail("the module does not define ", quoted(address.symbol));
  LLVMContext &context = unit.form.module.getContext();
  return ConstantExpr::getGetElementPtr(
      Type::getInt8Ty(context),
      ConstantExpr::getPointerCast(cast<Constant>(found->second.value),
                                   PointerType::getUnqual(context)),
      ConstantInt::get(Type::getInt64Ty(context), address.addend));
}

void declareVariable(TranslationUnit &unit, const Variable &variable) {
  if (variable.space < Space::Shared)
    fail("the CPU device takes ", quoted(variable.name),
         " only inside a function");
  // An extern variable gets no symbol, so using it fails unless the module also
  // defines it.
  if (variable.isExtern && variable.space != Space::Shared)
    return;
  if (!unit.symbols.try_emplace(variable.name, declareGlobal(unit, variable))
           .second)
    fail(quoted(variable.name), " is defined twice");
}

Function *createKernel(TranslationUnit &unit, const Routine &routine) {
  LLVMContext &context = unit.form.module.getContext();
  const std::vector<Variable> &parameters = routine.signature.parameters;
  SmallVector<Type *> types(
      functionTypeOf(context, routine.signature)->params());
  size_t bytes = 0;
  for (auto [type, parameter] : zip_equal(types, parameters)) {
    if (parameter.isPointer && parameter.bytes == sizeof(void *))
      type = PointerType::getUnqual(context);
    bytes = alignTo(bytes, parameter.alignment) + parameter.bytes;
  }
  if (bytes > kMaxKernelParameterBytes)
    fail(quoted(routine.name), " has ", bytes,
         " bytes of parameters; the limit is ", kMaxKernelParameterBytes);
  Function *kernel = Function::Create(
      FunctionType::get(Type::getVoidTy(context), types, false),
      GlobalValue::ExternalLinkage, routine.name, unit.form.module);
  for (auto [argument, parameter] : zip_equal(kernel->args(), parameters)) {
    argument.setName(parameter.name);
    if (!parameter.isArray) {
      if (parameter.type.kind == DataType::Float && parameter.type.lanes == 1)
        argument.addAttr(Attribute::get(context, simt::kHoldsFloat));
      continue;
    }
    argument.addAttr(Attribute::getWithByValType(
        context, ArrayType::get(Type::getInt8Ty(context), parameter.bytes)));
    argument.addAttr(
        Attribute::getWithAlignment(context, Align(parameter.alignment)));
  }
  const uint64_t most = simt::kMaxThreadsPerBlock;
  unit.form.kernels.push_back(
      {kernel,
       static_cast<unsigned>(
           std::min(most, routine.maxThreads ? routine.maxThreads : most)),
       routine.cluster, routine.requiredBlock});
  return kernel;
}

/// The caller must declare all routines that have a body before those that have
/// none.
void declareRoutine(TranslationUnit &unit, const Routine &routine) {
  const auto [entry, isNew] = unit.symbols.try_emplace(
      routine.name,
      Symbol{.kind = Symbol::Callee,
             .signature = routine.isKernel ? nullptr : &routine.signature});
  if (!isNew && routine.hasBody)
    fail(quoted(routine.name), " is defined twice");
  if (!isNew)
    return;
  Module &module = unit.form.module;
  const auto create = [&](FunctionType *type) {
    return Function::Create(type, GlobalValue::ExternalLinkage, routine.name,
                            module);
  };
  Value *&function = entry->second.value;
  if (routine.hasBody)
    function =
        routine.isKernel
            ? createKernel(unit, routine)
            : create(functionTypeOf(module.getContext(), routine.signature));
  else if (const char *signature = systemCallSignature(routine.name))
    function = create(simt::functionType(module.getContext(), signature));
}

void declareAll(TranslationUnit &unit, const ParsedModule &parsed) {
  for (const Variable &variable : parsed.variables)
    atLine(variable.line, [&] { declareVariable(unit, variable); });
  for (const bool hasBody : {true, false})
    for (const Routine &routine : parsed.routines)
      if (routine.hasBody == hasBody)
        atLine(routine.line, [&] { declareRoutine(unit, routine); });
  for (const auto &[alias, target] : parsed.aliases) {
    const Symbol symbol = unit.symbols.lookup(target);
    const auto found = unit.symbols.find(alias);
    if (!symbol.signature || found == unit.symbols.end() || found->second.value)
      fail("the PTX makes ", quoted(alias), " an alias of ", quoted(target),
           ", but the first must be a declaration and the second a function");
    found->second = symbol;
  }
  for (const Variable &variable : parsed.variables)
    if (!variable.isExtern || variable.space == Space::Shared)
      atLine(variable.line, [&] {
        initializeGlobal(unit, variable, unit.symbols.lookup(variable.name));
      });
}

/// Returns the name by which a debugger's user knows a function. For C++, it is
/// the bare name with its template arguments.
std::string sourceNameOf(const Function &function) {
  std::string name = function.getName().str();
  ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(name.c_str()))
    return name;
  const std::unique_ptr<char, decltype(&std::free)> bare(
      demangler.getFunctionName(nullptr, nullptr), std::free);
  // Numba puts hundreds of characters into tags.
  return bare ? StringRef(bare.get()).split("[abi:").first.str() : name;
}

/// Turns .file and .loc into debug locations.
class SourcePositions {
public:
  SourcePositions(Module &module, const ParsedModule &parsed)
      : builder(module) {
    for (const auto &[number, path] : parsed.files)
      files[number] = builder.createFile(path, "");
    if (files.empty())
      return;
    module.addModuleFlag(Module::Warning, "Debug Info Version",
                         DEBUG_METADATA_VERSION);
    builder.createCompileUnit(DISourceLanguageName(dwarf::DW_LANG_C),
                              files.begin()->second, "", true, "", 0, "",
                              DICompileUnit::LineTablesOnly);
  }

  void attach(Body &body, const Statements &statements) {
    if (files.empty())
      return;
    // A debugger steps into a function only if its start has a line.
    DIFile *home = files.begin()->second;
    unsigned first = 0;
    for (const Statement &statement : statements)
      if (const auto *at = std::get_if<SourceLocation>(&statement.content);
          at && first == 0 && files.contains(at->position[0])) {
        home = files[at->position[0]];
        first = at->position[1];
      }
    DISubprogram *routine = builder.createFunction(
        home, sourceNameOf(body.function), "", home, first,
        builder.createSubroutineType(builder.getOrCreateTypeArray({})), first,
        DINode::FlagZero, DISubprogram::SPFlagDefinition);
    body.function.setSubprogram(routine);
    LLVMContext &context = body.function.getContext();
    body.b.SetCurrentDebugLocation(DILocation::get(context, 0, 0, routine));
    body.locate = [=, this, &context](const SourceLocation &at) {
      const auto [file, line, column] = usersPositionOf(at);
      if (!files.contains(file))
        fail("no .file has the number ", file);
      return DILocation::get(
          context, line, column,
          builder.createLexicalBlockFile(routine, files[file]));
    };
  }

  void finish() { builder.finalize(); }

private:
  /// Code from NVIDIA's headers or Triton's library is placed at the user's
  /// call of it.
  SourceLocation::Position usersPositionOf(const SourceLocation &at) {
    const auto file = files.find(at.position[0]);
    if (at.inlinedAt[1] == 0 || file == files.end() ||
        !library.match(file->second->getFilename()))
      return at.position;
    const auto outer = callers.find(at.inlinedAt);
    return callers[at.position] =
               outer == callers.end() ? at.inlinedAt : outer->second;
  }

  DIBuilder builder;
  std::map<unsigned, DIFile *> files;
  const Regex library{
      "(cuda[^/]*|nvidia|^/usr)/(.*/)?include/|/triton/language/"};
  /// The user's position for each position in a library, as it was last
  /// inlined.
  std::map<SourceLocation::Position, SourceLocation::Position> callers;
};

} // namespace

unsigned addressSpaceOf(Space space) {
  if (space == Space::Shared)
    return simt::kSharedAddressSpace;
  return space == Space::Const ? simt::kConstantAddressSpace
                               : space == Space::Global;
}

FunctionType *functionTypeOf(LLVMContext &context, const Signature &signature) {
  const auto typeOf = [&](const Variable &variable) -> Type * {
    if (variable.isArray)
      return PointerType::getUnqual(context);
    return Type::getIntNTy(context, variable.type.totalBits());
  };
  SmallVector<Type *> results, parameters;
  for (const Variable &variable : signature.results)
    (variable.isArray ? parameters : results).push_back(typeOf(variable));
  append_range(parameters, map_range(signature.parameters, typeOf));
  Type *result = results.empty() ? Type::getVoidTy(context) : results[0];
  return FunctionType::get(
      results.size() > 1 ? StructType::get(context, results) : result,
      parameters, false);
}

Symbol declareGlobal(TranslationUnit &unit, const Variable &variable) {
  unit.variableBytes += variable.bytes;
  if (unit.variableBytes > kMaxVariableBytes)
    fail("the module's variables have more than ", kMaxVariableBytes,
         " bytes, which is the limit");
  Module &module = unit.form.module;
  LLVMContext &context = module.getContext();
  Type *type =
      variable.initial.empty()
          ? ArrayType::get(Type::getInt8Ty(context),
                           isDynamicShared(variable) ? 0 : variable.bytes)
          : static_cast<Type *>(
                StructType::get(context, layoutOf(variable, context), true));
  auto *global = new GlobalVariable(
      module, type, false, GlobalValue::ExternalLinkage, nullptr, variable.name,
      nullptr, GlobalValue::NotThreadLocal, addressSpaceOf(variable.space));
  global->setAlignment(Align(variable.alignment));
  return {Symbol::Memory, global, variable.space, variable.bytes};
}

void initializeGlobal(TranslationUnit &unit, const Variable &variable,
                      Symbol symbol) {
  auto &global = *cast<GlobalVariable>(symbol.value);
  auto *type = dyn_cast<StructType>(global.getValueType());
  if (!type)
    return global.setInitializer(Constant::getNullValue(global.getValueType()));
  SmallVector<Constant *> fields;
  size_t end = 0;
  const auto addBytesUpTo = [&](size_t offset) {
    fields.push_back(ConstantDataArray::getString(
        global.getContext(), StringRef(variable.initial).slice(end, offset),
        /*AddNull=*/false));
  };
  for (const Variable::Relocation &address : variable.relocations) {
    addBytesUpTo(address.offset);
    fields.push_back(addressOf(unit, address));
    end = address.offset + sizeof(void *);
  }
  addBytesUpTo(variable.initial.size());
  fields.push_back(Constant::getNullValue(type->elements().back()));
  global.setInitializer(ConstantStruct::get(type, fields));
}

simt::Form translate(std::string_view text, LLVMContext &context) {
  const ParsedModule parsed = parseModule(text);
  simt::Form form = {*new Module("ptx", context), kWarpSize};
  TranslationUnit unit = {form};
  chooseChip(unit, parsed.target);
  declareAll(unit, parsed);
  form.isProfiled = simt::isProfiled(form.module);

  SourcePositions positions(form.module, parsed);
  for (const Routine &routine : parsed.routines) {
    if (!routine.hasBody)
      continue;
    auto &function = *cast<Function>(unit.symbols.lookup(routine.name).value);
    function.setConvergent();
    function.setDoesNotThrow();
    BasicBlock::Create(context, "", &function);
    Body body(unit, function);
    positions.attach(body, routine.body);
    body.emitRoutine(routine);
    body.finish();
  }
  positions.finish();
  clearReservedSharedMemory(form);
  defineSpaceTests(form.module);

  for (Function &function : make_early_inc_range(form.module))
    if (function.isDeclaration() && systemCallSignature(function.getName()))
      translateSystemCall(function, form.symbols);
  std::string problems;
  raw_string_ostream stream(problems);
  if (verifyModule(form.module, &stream))
    fail("the PTX translates to invalid code: ", quoted(problems));
  return form;
}

} // namespace gantry::cpu::ptx
