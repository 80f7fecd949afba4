// Parses modules, routines and statements.

#include "cpu/compiler/ptx/syntax/Declarations.h"

namespace gantry::cpu::ptx {
namespace {

void skipPragma(Tokens &in) {
  do
    in.string();
  while (in.accept(","));
  in.expect(";");
}

std::vector<std::string_view> parseNames(Tokens &in) {
  std::vector<std::string_view> names;
  do
    names.push_back(in.name());
  while (in.accept(","));
  in.expect(";");
  return names;
}

/// Returns the routine's name.
std::string_view parseSignature(Tokens &in, Signature &signature) {
  signature.results = parseParameters(in);
  const std::string_view name = in.name();
  signature.parameters = parseParameters(in);
  return name;
}

/// Parses the rest of an instruction whose name has been read. `start` is its
/// first token.
void finishInstruction(Tokens &in, std::string_view start,
                       ParsedInstruction &instruction) {
  while (in.atDirective())
    instruction.modifiers.push_back(in.next().substr(1));
  if (in.peek() != ";") {
    do
      instruction.operands.push_back(in.operand(instruction.name == "call"));
    while (in.accept(","));
  }
  in.expect(";");
  instruction.text = in.since(start);
}

Statement parseLabelled(Tokens &in, unsigned line, std::string_view name) {
  if (in.accept(".branchtargets") || in.accept(".calltargets"))
    return {line, CodeLabel{name, parseNames(in)}};
  if (!in.accept(".callprototype"))
    return {line, CodeLabel{name}};
  Prototype prototype = {name, {}};
  parseSignature(in, prototype.signature);
  in.accept(".noreturn");
  in.expect(";");
  return {line, std::move(prototype)};
}

Statement parseInstructionOrLabel(Tokens &in) {
  const unsigned line = in.line();
  const std::string_view start = in.peek();
  ParsedInstruction instruction;
  if (in.accept("@")) {
    instruction.guard = {.kind = Operand::Name, .isNegated = in.accept("!")};
    instruction.guard.name = in.name();
  }
  if (!in.atName())
    in.refuseToken("an instruction");
  instruction.name = in.next();
  if (start != "@" && in.accept(":"))
    return parseLabelled(in, line, instruction.name);
  finishInstruction(in, start, instruction);
  return {line, std::move(instruction)};
}

SourceLocation parseLocation(Tokens &in, unsigned line) {
  const auto field = [&]() -> unsigned { return in.count("a position"); };
  SourceLocation location = {{field(), field(), field()}};
  while (in.line() == line && in.peek() == ",") {
    do
      in.next();
    while (in.line() == line && !in.peek().empty() && in.peek() != "," &&
           in.peek() != "inlined_at");
    if (in.accept("inlined_at"))
      location.inlinedAt = {field(), field(), field()};
  }
  return location;
}

Statements parseUntil(Tokens &in, std::string_view closer) {
  const Tokens::Nested nested(in);
  Statements statements;
  while (!in.accept(closer)) {
    const unsigned line = in.line();
    const bool isInline = in.atInlineAssembly();
    if (in.accept("{")) {
      statements.push_back({line, parseUntil(in, "}")});
    } else if (atDeclaration(in)) {
      for (Variable &variable : parseVariables(in))
        statements.push_back({line, std::move(variable)});
    } else if (in.accept(".loc")) {
      const SourceLocation location = parseLocation(in, line);
      // LLVM adds the number of each line of inline assembly to the source's,
      // as if the user had written that text there.
      if (!isInline)
        statements.push_back({line, location});
    } else if (in.accept(".pragma")) {
      skipPragma(in);
    } else if (!in.accept(";")) {
      statements.push_back(parseInstructionOrLabel(in));
    }
  }
  return statements;
}

std::array<uint32_t, 3> parseShape(Tokens &in, const char *what) {
  std::array<uint32_t, 3> shape = {1, 1, 1};
  size_t axis = 0;
  do
    shape[axis] = in.count(what, INT32_MAX);
  while (++axis < 3 && in.accept(","));
  return shape;
}

/// The directives between a routine's parameters and its body.
void parseTuning(Tokens &in, Routine &routine) {
  constexpr std::string_view hints[] = {".maxnreg", ".minnctapersm",
                                        ".maxnctapersm", ".maxclusterrank"};
  while (in.atDirective()) {
    if (const bool isExact = in.accept(".reqntid");
        isExact || in.accept(".maxntid")) {
      const std::array<uint32_t, 3> shape = parseShape(in, "a block size");
      routine.maxThreads = 1;
      for (const uint32_t extent : shape)
        routine.maxThreads =
            std::min<uint64_t>(routine.maxThreads * extent, UINT32_MAX);
      if (isExact)
        routine.requiredBlock = shape;
    } else if (in.accept(".reqnctapercluster")) {
      routine.cluster.size = parseShape(in, "a cluster size");
    } else if (in.accept(".explicitcluster")) {
      routine.cluster.isRequired = true;
    } else if (in.accept(".pragma")) {
      skipPragma(in);
    } else if (std::ranges::count(hints, in.peek())) {
      in.next();
      in.count("a hint");
    } else if (!in.accept(".noreturn")) {
      in.refuse("the CPU device cannot run a routine with ", in.peek());
    }
  }
}

Routine parseRoutine(Tokens &in) {
  Routine routine = {.name = {}, .line = in.line()};
  routine.isKernel = in.next() == ".entry";
  if (in.accept(".attribute"))
    skipGroup(in, "(", ")");
  if (routine.isKernel && !in.atName())
    in.refuseToken("the kernel's name");
  routine.name = parseSignature(in, routine.signature);
  parseTuning(in, routine);
  routine.hasBody = !in.accept(";");
  if (routine.hasBody) {
    in.expect("{");
    routine.body = parseUntil(in, "}");
  }
  return routine;
}

void parseHeader(Tokens &in, ParsedModule &module) {
  in.expect(".version");
  in.constant();
  in.expect(".target");
  do
    if (const std::string_view name = in.name(); name == "map_f64_to_f32")
      in.refuse("the CPU device does not have map_f64_to_f32");
    else if (name.starts_with("sm_") || name.starts_with("compute_"))
      module.target = name;
  while (in.accept(","));
  if (!in.accept(".address_size") || !in.accept("64"))
    in.refuse("the CPU device needs .address_size 64");
}

void parseFile(Tokens &in, ParsedModule &module) {
  std::string &path = module.files[in.count("a file's number")];
  path = in.string();
  if (in.atString()) // That was the folder.
    path += '/' + in.string();
  while (in.accept(","))
    in.constant();
}

void parseDefinition(Tokens &in, ParsedModule &module) {
  const bool isExtern = in.accept(".extern");
  while (in.accept(".visible") || in.accept(".weak") || in.accept(".common")) {
  }
  if (in.peek() == ".entry" || in.peek() == ".func")
    return module.routines.push_back(parseRoutine(in));
  if (!atDeclaration(in))
    in.refuseToken("a kernel, a function or a variable");
  for (Variable &variable : parseVariables(in)) {
    variable.isExtern = isExtern;
    module.variables.push_back(std::move(variable));
  }
}

} // namespace

ParsedModule parseModule(std::string_view text) {
  Tokens in(text);
  ParsedModule module;
  parseHeader(in, module);
  while (!in.peek().empty()) {
    if (in.accept(".file")) {
      parseFile(in, module);
    } else if (in.accept(".section")) { // DWARF; .loc has what is of use here.
      in.next();
      skipGroup(in, "{", "}");
    } else if (in.accept(".pragma")) {
      skipPragma(in);
    } else if (in.accept(".alias")) {
      const std::vector<std::string_view> names = parseNames(in);
      if (names.size() != 2)
        in.refuse(".alias takes two names");
      module.aliases[names[0]] = names[1];
    } else {
      parseDefinition(in, module);
    }
  }
  return module;
}

Statements parseStatements(std::string_view text) {
  Tokens in(text);
  return parseUntil(in, "");
}

} // namespace gantry::cpu::ptx
