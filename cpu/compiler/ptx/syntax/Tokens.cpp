// Splits PTX into tokens, and parses operands and constant expressions.

#include "cpu/compiler/ptx/syntax/Tokens.h"

#include <bit>
#include <cctype>

namespace gantry::cpu::ptx {
namespace {

bool isDigit(char byte) { return byte >= '0' && byte <= '9'; }

bool isNameByte(char byte) {
  const char lower = byte | 0x20;
  return (lower >= 'a' && lower <= 'z') || isDigit(byte) || byte == '_' ||
         byte == '$';
}

/// The letter of 0x, 0b, 0f or 0d, in lower case; or zero.
char prefixOf(std::string_view number) {
  const char letter =
      number.size() > 2 && number[0] == '0' ? number[1] | 32 : 0;
  return std::string_view("xbfd").find(letter) < 4 ? letter : 0;
}

template <typename T, typename... Base>
bool parseAll(std::string_view digits, T &value, Base... base) {
  const auto [end, error] =
      std::from_chars(digits.begin(), digits.end(), value, base...);
  return error == std::errc() && end == digits.end();
}

struct Operator {
  std::string_view token;
  int precedence;
  uint64_t (*apply)(uint64_t, uint64_t);
};

/// Division is signed, and its caller has checked for zero.
constexpr Operator kOperators[] = {
    {"|", 1, [](uint64_t a, uint64_t b) { return a | b; }},
    {"^", 2, [](uint64_t a, uint64_t b) { return a ^ b; }},
    {"&", 3, [](uint64_t a, uint64_t b) { return a & b; }},
    {"<<", 4, [](uint64_t a, uint64_t b) { return a << (b & 63); }},
    {">>", 4,
     [](uint64_t a, uint64_t b) -> uint64_t {
       return static_cast<int64_t>(a) >> (b & 63);
     }},
    {"+", 5, [](uint64_t a, uint64_t b) { return a + b; }},
    {"-", 5, [](uint64_t a, uint64_t b) { return a - b; }},
    {"*", 6, [](uint64_t a, uint64_t b) { return a * b; }},
    {"/", 6, [](uint64_t a, uint64_t b) -> uint64_t {
       return b == UINT64_MAX
                  ? -a
                  : static_cast<int64_t>(a) / static_cast<int64_t>(b);
     }}};

} // namespace

Tokens::Tokens(std::string_view text) : text(text), rest(text) {
  if (text.size() > kMaxTextBytes)
    fail("the PTX has ", text.size(), " bytes; the limit is ", kMaxTextBytes);
  if (rest.starts_with("\xef\xbb\xbf"))
    rest.remove_prefix(3);
  current = rest.substr(0, 0);
  next();
}

Tokens::Nested::Nested(Tokens &tokens) : tokens(tokens) {
  if (++tokens.depth > kMaxNesting)
    tokens.refuse("it is nested too deeply; the limit is ", kMaxNesting,
                  " levels");
}

void Tokens::skipSpace() {
  while (!rest.empty()) {
    size_t length = 1;
    if (rest.starts_with("//")) {
      length = std::min(rest.find('\n'), rest.size());
      if (rest.starts_with("// begin inline asm"))
        inInlineAssembly = true;
      else if (rest.starts_with("// end inline asm"))
        inInlineAssembly = false;
    } else if (rest.starts_with("/*")) {
      const size_t end = rest.find("*/", 2);
      if (end == std::string_view::npos) {
        current = rest;
        refuse("the comment never ends");
      }
      length = end + 2;
    } else if (!std::isspace(static_cast<unsigned char>(rest[0]))) {
      return;
    }
    lineNumber += std::count(rest.begin(), rest.begin() + length, '\n');
    rest.remove_prefix(length);
  }
}

size_t Tokens::tokenLength() const {
  const auto at = [&](size_t i) { return i < rest.size() ? rest[i] : '\n'; };
  const char first = at(0);
  size_t length = 1;
  if (first == '"') {
    while (at(length) != '"' && at(length) != '\n')
      length += at(length) == '\\' && at(length + 1) != '\n' ? 2 : 1;
    return length + (at(length) == '"');
  }
  if (rest.starts_with("<<") || rest.starts_with(">>"))
    return 2;
  if (first != '.' && first != '%' && !isNameByte(first))
    return 1;
  const bool isDecimal = isDigit(first) && !prefixOf(rest);
  for (;; ++length) {
    const char byte = at(length);
    const bool signsExponent =
        (byte == '-' || byte == '+') && (at(length - 1) | 0x20) == 'e';
    if (first == '.' && byte == ':' && at(length + 1) == ':')
      ++length;
    else if (!isNameByte(byte) &&
             (!isDecimal || (byte != '.' && !signsExponent)))
      return length;
  }
}

std::string_view Tokens::next() {
  previous = current;
  skipSpace();
  current = rest.substr(0, tokenLength());
  rest.remove_prefix(current.size());
  return previous;
}

bool Tokens::accept(std::string_view token) {
  if (current != token)
    return false;
  next();
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!accept(token))
    refuseToken(quoted(token));
}

bool Tokens::atName() const {
  return !current.empty() && !isDigit(current[0]) &&
         (isNameByte(current[0]) || current[0] == '%');
}

std::string_view Tokens::lineText() const {
  const size_t offset = current.begin() - text.begin();
  const size_t start = text.substr(0, offset).rfind('\n') + 1;
  return trim(text.substr(start, text.find('\n', offset) - start));
}

void Tokens::refuseToken(std::string_view wanted) const {
  refuse("expected ", wanted, ", but found ",
         current.empty() ? "the end of the text" : quoted(current));
}

std::string_view Tokens::name() {
  if (!atName())
    refuseToken("a name");
  return next();
}

std::string Tokens::string() {
  if (!atString() || current.size() < 2 || !current.ends_with('"'))
    refuseToken("a string");
  std::string_view inside = next().substr(1);
  inside.remove_suffix(1);
  std::string result;
  for (size_t i = 0; i < inside.size(); ++i) {
    unsigned char byte = inside[i];
    if (byte == '\\' && i + 1 < inside.size()) {
      if (parseAll(inside.substr(++i, 3), byte, 8))
        i += 2;
      else
        byte = inside[i];
    }
    result += static_cast<char>(byte);
  }
  return result;
}

Operand Tokens::number() {
  if (current.empty() || !isDigit(current[0]))
    refuseToken("a name or a number");
  const char prefix = prefixOf(current);
  std::string_view digits = current.substr(prefix ? 2 : 0);
  Operand result;
  bool isValid = false;
  if (prefix == 'f' || prefix == 'd') {
    result.kind = prefix == 'f' ? Operand::Single : Operand::Double;
    isValid = digits.size() == (prefix == 'f' ? 8 : 16) &&
              parseAll(digits, result.value, 16);
  } else if (!prefix && digits.find_first_of(".eE") < digits.size()) {
    double value = 0;
    isValid = parseAll(digits, value);
    result = {.kind = Operand::Double, .value = std::bit_cast<uint64_t>(value)};
  } else {
    digits.remove_suffix(digits.ends_with('U'));
    const int plainBase = current[0] == '0' ? 8 : 10;
    const int prefixedBase = prefix == 'x' ? 16 : 2;
    isValid = parseAll(digits, result.value, prefix ? prefixedBase : plainBase);
  }
  if (!isValid)
    refuse(quoted(current), " is not a number of at most 64 bits");
  next();
  return result;
}

Operand Tokens::unary() {
  const Nested nested(*this);
  if (accept("WARP_SZ"))
    return {.value = 32};
  if (accept("+"))
    return unary();
  if (accept("(")) {
    Operand inner = constant();
    expect(")");
    return inner;
  }
  if (current != "-" && current != "~")
    return number();
  const bool isMinus = next() == "-";
  Operand inner = unary();
  if (inner.kind == Operand::Integer)
    inner.value = ~inner.value + isMinus;
  else if (isMinus)
    inner.value ^= uint64_t{1} << (inner.kind == Operand::Single ? 31 : 63);
  else
    refuse("~ takes an integer");
  return inner;
}

Operand Tokens::binary(int leastPrecedence) {
  Operand left = unary();
  for (;;) {
    const auto *found =
        std::ranges::find(kOperators, current, &Operator::token);
    if (found == std::end(kOperators) || found->precedence < leastPrecedence)
      return left;
    next();
    const Operand right = binary(found->precedence + 1);
    if (left.kind != Operand::Integer || right.kind != Operand::Integer)
      refuse("the CPU device evaluates only integer expressions");
    if (found->token == "/" && right.value == 0)
      refuse("a constant is divided by zero");
    left.value = found->apply(left.value, right.value);
  }
}

Operand Tokens::constant() { return binary(0); }

uint64_t Tokens::count(const char *what, uint64_t most) {
  const Operand found = constant();
  if (found.kind != Operand::Integer)
    refuse(what, " must be an integer");
  if (found.value > most)
    refuse(what, " is ", found.value, "; the limit is ", most);
  return found.value;
}

Operand Tokens::reference() {
  Operand result = {.kind = Operand::Name, .isNegated = accept("!")};
  result.name = name();
  if (atDirective() && current.begin() == previous.end()) { // As in %tid.x.
    next();
    result.name = since(result.name);
  }
  if (current == "+" || current == "-")
    result.value = constant().value;
  return result;
}

Operand Tokens::group(Operand::Kind kind, std::string_view closer) {
  const Nested nested(*this);
  Operand result = {.kind = kind};
  if (kind == Operand::List && accept(closer))
    return result;
  do
    result.parts.push_back(operand());
  while (accept(","));
  expect(closer);
  return result;
}

Operand Tokens::operand(bool isOfCall) {
  if (accept("["))
    return group(Operand::Address, "]");
  if (accept("{"))
    return group(Operand::Vector, "}");
  if (isOfCall && accept("("))
    return group(Operand::List, ")");
  // Only vmad negates a register.
  if (Tokens ahead = *this;
      ahead.accept("-") && ahead.atName() && ahead.current != "WARP_SZ") {
    next();
    Operand negated = reference();
    negated.isMinus = true;
    return negated;
  }
  if (current == "WARP_SZ" || (!atName() && current != "!"))
    return constant();
  Operand first = reference();
  if (!accept("|"))
    return first;
  return {.kind = Operand::Pair, .parts = {std::move(first), reference()}};
}

} // namespace gantry::cpu::ptx
