// Parses the qualifiers, dimensions and initial values of variables.

#include "cpu/compiler/ptx/syntax/Declarations.h"

#include <bit>
#include <span>

namespace gantry::cpu::ptx {
namespace {

constexpr size_t kAddressBytes = 8;

/// Parses all that comes before a variable's name. It leaves `bytes` as the
/// size of one element.
Variable parseQualifiers(Tokens &in) {
  if (!atDeclaration(in))
    in.refuseToken("a state space");
  Variable variable = {.name = {}, .line = in.line(), .type = {}};
  variable.space = findSpace(in.next().substr(1));
  const DataType *type = nullptr;
  size_t width = 1;
  while (in.atDirective()) {
    const std::string_view word = in.next().substr(1);
    if (word == "align") {
      const size_t bytes = in.count("the alignment", kMaxAlignment);
      if (!std::has_single_bit(bytes))
        in.refuse("the alignment ", bytes, " is not a power of two");
      if (!variable.isPointer) // Otherwise it is that of the target.
        variable.alignment = bytes;
    } else if (word == "ptr") {
      variable.isPointer = true;
    } else if (word == "attribute") {
      skipGroup(in, "(", ")");
    } else if (word == "v2" || word == "v4") {
      width = word[1] - '0';
    } else if (!type && findType(word)) {
      type = findType(word);
    } else if (!variable.isPointer || findSpace(word) == Space::Generic) {
      in.refuse("the CPU device cannot declare this with .", word);
    }
  }
  if (!type || (type->bits < 8 &&
                (*type != kPred || variable.space != Space::Reg || width > 1)))
    in.refuse("the declaration has no type that it can have");
  variable.type = *type;
  variable.isArray = width > 1;
  variable.bytes = width * ((type->totalBits() + 7) / 8);
  variable.alignment = std::max(variable.alignment, variable.bytes);
  return variable;
}

class Initializer {
public:
  Initializer(Tokens &in, Variable &variable) : in(in), variable(variable) {}

  /// `sizes` are the bytes of what stands at each level of braces.
  void parse(size_t offset, std::span<const size_t> sizes) {
    if (sizes.size() == 1)
      return parseElement(offset, sizes[0]);
    const Tokens::Nested nested(in);
    in.expect("{");
    for (size_t used = 0; !in.accept("}"); used += sizes[1]) {
      if (used != 0)
        in.expect(",");
      if (used + sizes[1] > (sizes[0] ? sizes[0] : kMaxVariableBytes))
        in.refuse("there are more values than ", variable.name, " holds");
      parse(offset + used, sizes.subspan(1));
    }
  }

private:
  void parseElement(size_t offset, size_t bytes) {
    variable.initial.resize(offset + bytes);
    if (in.atName()) {
      if (bytes != kAddressBytes)
        in.refuse("an address needs a 64-bit variable");
      return variable.relocations.push_back(parseAddress(offset));
    }
    const Operand literal = in.constant();
    if (in.accept("("))
      return parseMasked(offset, bytes, literal.value);
    uint64_t bits = literal.bitsAs(variable.type);
    for (size_t i = 0; i < bytes; ++i, bits >>= 8)
      variable.initial[offset + i] = static_cast<char>(bits);
  }

  /// Here all addresses are generic.
  Variable::Relocation parseAddress(size_t offset) {
    Variable::Relocation address = {offset, in.name(), 0};
    if (address.symbol == "generic" && in.accept("(")) {
      address.symbol = in.name();
      in.expect(")");
    }
    if (in.peek() == "+" || in.peek() == "-")
      address.addend = in.constant().value;
    return address;
  }

  /// A packed structure holds an address as 0xFF(a), 0xFF00(a) and so on.
  void parseMasked(size_t offset, size_t bytes, uint64_t mask) {
    const size_t index = std::countr_zero(mask) / 8;
    const Variable::Relocation address = parseAddress(offset - index);
    in.expect(")");
    auto &all = variable.relocations;
    if (index == 0)
      all.push_back(address);
    if (bytes != 1 || index == kAddressBytes ||
        mask != uint64_t{0xff} << 8 * index || all.empty() ||
        all.back().offset != address.offset ||
        all.back().symbol != address.symbol)
      in.refuse("the bytes of an address must all stand together, in order");
  }

  Tokens &in;
  Variable &variable;
};

/// Parses an array's dimensions. Returns the size in bytes of the whole array,
/// of each row, and so on down to a scalar. The first is zero if the outermost
/// dimension is left out.
std::vector<size_t> parseDimensions(Tokens &in, Variable &variable) {
  std::vector<size_t> sizes;
  while (in.accept("[")) {
    const bool isOpen = sizes.empty() && in.peek() == "]";
    sizes.push_back(isOpen ? 0 : in.count("a dimension", kMaxVariableBytes));
    in.expect("]");
    if (sizes.size() > kMaxNesting || (sizes.size() > 1 && sizes.back() == 0))
      in.refuse("the array has too many dimensions, or an empty one");
  }
  sizes.push_back(variable.bytes);
  for (size_t i = sizes.size() - 1; i-- > 0;)
    if (sizes[i] *= sizes[i + 1]; sizes[i] > kMaxVariableBytes)
      in.refuse(variable.name, " has ", sizes[i], " bytes; the limit is ",
                kMaxVariableBytes);
  if (variable.isArray) // A vector is one more dimension.
    sizes.push_back(variable.type.totalBits() / 8);
  variable.isArray = sizes.size() > 1;
  variable.bytes = sizes[0];
  return sizes;
}

Variable parseDeclarator(Tokens &in, Variable variable) {
  variable.name = in.name();
  if (variable.space == Space::Reg) {
    if (in.accept("<")) {
      variable.registerCount = in.count("the number of registers");
      in.expect(">");
    }
    return variable;
  }
  const std::vector<size_t> sizes = parseDimensions(in, variable);
  if (!in.accept("="))
    return variable;
  if (variable.space != Space::Global && variable.space != Space::Const)
    in.refuse("only .global and .const variables have initial values");
  Initializer(in, variable).parse(0, sizes);
  if (variable.bytes == 0)
    variable.bytes =
        (variable.initial.size() + sizes[1] - 1) / sizes[1] * sizes[1];
  size_t end = 0;
  for (const Variable::Relocation &address : variable.relocations) {
    if (address.offset < end ||
        address.offset + kAddressBytes > variable.initial.size())
      in.refuse("part of an address is missing in ", variable.name);
    end = address.offset + kAddressBytes;
  }
  return variable;
}

} // namespace

bool atDeclaration(const Tokens &in) {
  return in.atDirective() && findSpace(in.peek().substr(1)) != Space::Generic;
}

std::vector<Variable> parseVariables(Tokens &in) {
  const Variable common = parseQualifiers(in);
  std::vector<Variable> variables;
  do
    variables.push_back(parseDeclarator(in, common));
  while (in.accept(","));
  in.expect(";");
  return variables;
}

std::vector<Variable> parseParameters(Tokens &in) {
  std::vector<Variable> parameters;
  if (!in.accept("(") || in.accept(")"))
    return parameters;
  do {
    if (in.peek() != ".param" && in.peek() != ".reg")
      in.refuseToken(".param or .reg");
    parameters.push_back(parseDeclarator(in, parseQualifiers(in)));
    if (const Variable &last = parameters.back();
        last.registerCount != 0 || (last.space == Space::Reg && last.isArray))
      in.refuse("a parameter is a single register");
  } while (in.accept(","));
  in.expect(")");
  return parameters;
}

void skipGroup(Tokens &in, std::string_view opener, std::string_view closer) {
  in.expect(opener);
  for (size_t open = 1; open != 0; in.next()) {
    if (in.peek().empty())
      in.refuseToken(quoted(closer));
    open += (in.peek() == opener) - (in.peek() == closer);
  }
}

} // namespace gantry::cpu::ptx
