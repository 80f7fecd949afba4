// Gives a debugger variables to print. Compilers for GPUs emit only line tables
// unless they are told not to optimise, and PTX's own DWARF describes registers
// that the host's code does not have.

#include "cpu/compiler/jit/Passes.h"
#include "cpu/compiler/simt/Builder.h"
#include "runtime/support/Text.h"
#include "runtime/trace/EngineChecks.h"

#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DebugInfo.h"

using namespace llvm;

namespace gantry::cpu::jit {
namespace {

/// A parameter of the source, which is `count` consecutive ones of the
/// function.
struct Parameter {
  std::string name;
  DIType *type;
  unsigned count = 1;
};

/// Returns the fields that follow a function's name in kParameterNamesGlobal.
SmallVector<StringRef> sourceParametersOf(const Function &function) {
  const GlobalVariable *global =
      function.getParent()->getNamedGlobal(kParameterNamesGlobal);
  if (!global || !global->hasInitializer())
    return {};
  // PTX's variables are structures, and a checked run wraps each in another.
  const Constant *value = global->getInitializer();
  while (isa<ConstantStruct>(value) && value->getNumOperands() != 0)
    value = value->getAggregateElement(0U);
  if (const auto *table = dyn_cast<ConstantDataArray>(value))
    for (const StringRef row : split(table->getRawDataValues(), '\n'))
      if (const auto [name, rest] = row.split('\t'); name == function.getName())
        return to_vector(split(rest, '\t'));
  return {};
}

class Describer {
public:
  explicit Describer(Module &module) : module(module), builder(module) {}

  void run() {
    DebugInfoFinder found;
    found.processModule(module);
    // Code that has its own variables keeps them, and gets only the ids.
    SmallVector<DICompileUnit *> whole;
    copy_if(found.compile_units(), std::back_inserter(whole),
            [](const DICompileUnit *unit) {
              return unit->getEmissionKind() == DICompileUnit::FullDebug;
            });
    NamedMDNode *units = module.getOrInsertNamedMetadata("llvm.dbg.cu");
    units->clearOperands();
    for (DICompileUnit *each : whole)
      units->addOperand(each);
    DICompileUnit *unit = builder.createCompileUnit(
        DISourceLanguageName(dwarf::DW_LANG_C_plus_plus),
        (*found.compile_units().begin())->getFile(), "Gantry",
        /*isOptimized=*/false, "", 0);
    for (DISubprogram *routine : found.subprograms())
      if (routine->isDefinition() && !is_contained(whole, routine->getUnit()))
        routine->replaceUnit(unit);
    for (Function &function : module)
      if (!function.isDeclaration() && function.getSubprogram())
        describe(function, function.getSubprogram()->getUnit() == unit);
    builder.finalize();
    module.setModuleFlag(Module::Max, "Dwarf Version", 4U);
  }

private:
  DIType *integer(unsigned bits, bool isSigned = true) {
    return builder.createBasicType(
        concat(isSigned ? "int" : "uint", bits, "_t"), bits,
        isSigned ? dwarf::DW_ATE_signed : dwarf::DW_ATE_unsigned);
  }

  DIType *pointerTo(DIType *type) {
    return builder.createPointerType(type, 64);
  }

  DIType *arrayOf(DIType *element, int64_t count) {
    return builder.createArrayType(
        count * element->getSizeInBits(), 0, element,
        builder.getOrCreateArray(builder.getOrCreateSubrange(0, count)));
  }

  DIType *structure(StringRef name,
                    ArrayRef<std::pair<const char *, DIType *>> fields) {
    SmallVector<Metadata *> members;
    uint64_t bits = 0;
    for (const auto &[field, type] : fields) {
      members.push_back(builder.createMemberType(nullptr, field, nullptr, 0,
                                                 type->getSizeInBits(), 0, bits,
                                                 DINode::FlagZero, type));
      bits += type->getSizeInBits();
    }
    return builder.createStructType(nullptr, name, nullptr, 0, bits, 0,
                                    DINode::FlagZero, nullptr,
                                    builder.getOrCreateArray(members));
  }

  /// Returns null for a name that it does not know. gdb tells the two formats
  /// of 16 bits apart by their names.
  DIType *scalarNamed(StringRef name) {
    constexpr std::tuple<StringLiteral, StringLiteral, unsigned> floats[] = {
        {"f16", "_Float16", 16},
        {"bf16", "__bf16", 16},
        {"f32", "float", 32},
        {"f64", "double", 64}};
    for (const auto &[own, inC, bits] : floats)
      if (name == own)
        return builder.createBasicType(inC, bits, dwarf::DW_ATE_float);
    if (name == "i1" || name == "u1")
      return builder.createBasicType("bool", 8, dwarf::DW_ATE_boolean);
    const bool isSigned = name.consume_front("i");
    unsigned bits = 0;
    if ((!isSigned && !name.consume_front("u")) ||
        name.getAsInteger(10, bits) || !is_contained({8U, 16U, 32U, 64U}, bits))
      return nullptr;
    return integer(bits, isSigned);
  }

  DIType *typeOf(Type *type, bool holdsFloat = false) {
    const uint64_t bytes = module.getDataLayout().getTypeStoreSize(type);
    if (type->isPointerTy())
      return pointerTo(nullptr);
    if (auto *vector = dyn_cast<FixedVectorType>(type);
        vector && vector->getScalarSizeInBits() % 8 == 0)
      return arrayOf(typeOf(vector->getElementType()),
                     vector->getNumElements());
    const char *prefix = type->isBFloatTy()                        ? "bf"
                         : holdsFloat || type->isFloatingPointTy() ? "f"
                         : type->isIntegerTy()                     ? "i"
                                                                   : "?";
    DIType *scalar = scalarNamed(concat(prefix, 8 * bytes));
    return scalar ? scalar : arrayOf(integer(8, false), bytes);
  }

  static Type *valueTypeOf(const Argument &argument) {
    return argument.hasByValAttr() ? argument.getParamByValType()
                                   : argument.getType();
  }

  Parameter plainParameter(const Argument &argument) {
    // PTX puts the function's name before each parameter's own.
    StringRef name = argument.getName();
    if (name.contains("_param_"))
      name = name.substr(name.rfind("_param_") + 1);
    return {name.empty() ? concat("arg", argument.getArgNo()) : name.str(),
            typeOf(valueTypeOf(argument),
                   argument.hasAttribute(simt::kHoldsFloat))};
  }

  DIType *memRef(DIType *element, unsigned rank) {
    SmallVector<std::pair<const char *, DIType *>> fields = {
        {"allocated", pointerTo(element)},
        {"aligned", pointerTo(element)},
        {"offset", integer(64)}};
    if (rank != 0)
      for (const char *name : {"sizes", "strides"})
        fields.emplace_back(name, arrayOf(integer(64), rank));
    return structure("memref", fields);
  }

  /// The source's parameters are used for as long as they fit the function's.
  std::vector<Parameter> parametersOf(const Function &function) {
    std::vector<Parameter> all;
    size_t next = 0;
    for (const StringRef field : sourceParametersOf(function)) {
      const auto [name, rest] = field.split(' ');
      const auto [element, form] = rest.split(' ');
      Parameter parameter = {name.str(), scalarNamed(element)};
      if (unsigned rank = 0; !form.getAsInteger(10, rank))
        parameter = {name.str(), memRef(parameter.type, rank), 3 + 2 * rank};
      else if (form == "pointer")
        parameter.type = pointerTo(parameter.type);
      if (next + parameter.count > function.arg_size())
        break;
      if (!parameter.type)
        parameter.type = plainParameter(*function.getArg(next)).type;
      uint64_t bits = 0;
      for (unsigned part = 0; part < parameter.count; ++part)
        bits += module.getDataLayout().getTypeStoreSizeInBits(
            valueTypeOf(*function.getArg(next + part)));
      if (bits != parameter.type->getSizeInBits())
        break;
      next += parameter.count;
      all.push_back(parameter);
    }
    for (const Argument &argument : drop_begin(function.args(), next))
      all.push_back(plainParameter(argument));
    return all;
  }

  /// Keeps a copy of the values, one after another, where a debugger finds it.
  void declare(simt::Builder &b, DILocalVariable *variable,
               ArrayRef<Value *> parts) {
    Value *home = parts[0];
    if (const auto *argument = dyn_cast<Argument>(home);
        !argument || !argument->hasByValAttr()) {
      auto *type = StructType::get(
          b.getContext(),
          to_vector(map_range(parts, std::mem_fn(&Value::getType))));
      home = b.temporary(type);
      for (const auto [index, part] : enumerate(parts))
        b.CreateStore(part, b.CreateStructGEP(type, home, index));
    }
    builder.insertDeclare(
        home, variable, builder.createExpression(),
        DILocation::get(b.getContext(), 0, 0, variable->getScope()),
        b.GetInsertPoint());
  }

  void describe(Function &function, bool needsParameters) {
    DISubprogram *routine = function.getSubprogram();
    function.addFnAttr("frame-pointer", "all");
    // With no place, these stores count as part of the function's prologue.
    simt::Builder b(&*function.getEntryBlock().getFirstInsertionPt());
    b.SetCurrentDebugLocation(nullptr);
    DIType *word = integer(32, false);
    DIType *dim3 = structure("dim3", {{"x", word}, {"y", word}, {"z", word}});
    for (const auto &[name, id] : {std::pair("threadIdx", simt::ThreadId),
                                   {"blockIdx", simt::BlockId},
                                   {"blockDim", simt::BlockSize},
                                   {"gridDim", simt::GridSize}})
      declare(b,
              builder.createAutoVariable(routine, name, routine->getFile(), 0,
                                         dim3),
              {b.id(id), b.id(id + 1), b.id(id + 2)});
    if (!needsParameters)
      return;
    const auto arguments =
        to_vector_of<Value *>(make_pointer_range(function.args()));
    ArrayRef<Value *> rest = arguments;
    unsigned number = 0;
    for (const Parameter &parameter : parametersOf(function)) {
      declare(b,
              builder.createParameterVariable(routine, parameter.name, ++number,
                                              routine->getFile(), 0,
                                              parameter.type),
              rest.take_front(parameter.count));
      rest = rest.drop_front(parameter.count);
    }
  }

  Module &module;
  DIBuilder builder;
};

} // namespace

void describeVariables(Module &module) { Describer(module).run(); }

} // namespace gantry::cpu::jit
