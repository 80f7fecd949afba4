// The lexer for PTX. It also parses operands and constant expressions.

#ifndef GANTRY_CPU_COMPILER_PTX_SYNTAX_TOKENS_H
#define GANTRY_CPU_COMPILER_PTX_SYNTAX_TOKENS_H

#include "cpu/compiler/ptx/syntax/Syntax.h"
#include "runtime/support/Error.h"

namespace gantry::cpu::ptx {

/// A cursor over the text, with one token of lookahead. A token is a name, a
/// directive with its dot, a number, a string with its quotes, or punctuation;
/// at the end of the text it is empty. Tokens are views into the text, which
/// the caller keeps alive. A syntax error is thrown as an Error.
class Tokens {
public:
  explicit Tokens(std::string_view text);

  std::string_view peek() const { return current; }
  std::string_view next();
  /// Consumes the next token if it is this one, and returns whether it did.
  bool accept(std::string_view token);
  void expect(std::string_view token);
  bool atName() const;
  bool atDirective() const { return current.starts_with('.'); }
  bool atString() const { return current.starts_with('"'); }
  /// Whether the next token is between the comments that LLVM puts around
  /// inline assembly.
  bool atInlineAssembly() const { return inInlineAssembly; }
  unsigned line() const { return lineNumber; }
  /// Returns the text from the token `first` to the end of the last token
  /// consumed.
  std::string_view since(std::string_view first) const {
    return {first.begin(), previous.end()};
  }

  std::string_view name();
  /// Consumes a string, and returns it without its quotes and escapes.
  std::string string();
  /// Parses a constant expression, which must give an integer from 0 to `most`.
  /// `what` names it in the message.
  uint64_t count(const char *what, uint64_t most = UINT32_MAX);
  Operand constant();
  /// Parses an operand. In a call, parentheses enclose a list; elsewhere they
  /// enclose an expression.
  Operand operand(bool isOfCall = false);

  /// Throws an Error that gives the current line and its text.
  template <typename... Parts>
  [[noreturn]] void refuse(const Parts &...parts) const {
    fail("line ", lineNumber, " of the PTX, ", quoted(lineText()), ": ",
         parts...);
  }
  [[noreturn]] void refuseToken(std::string_view wanted) const;

  /// Counts one level of nesting while it lives, and fails beyond kMaxNesting.
  /// That keeps the recursive-descent parser from overflowing the stack.
  class Nested {
  public:
    explicit Nested(Tokens &tokens);
    Nested(const Nested &) = delete;
    ~Nested() { --tokens.depth; }

  private:
    Tokens &tokens;
  };

private:
  void skipSpace();
  size_t tokenLength() const;
  std::string_view lineText() const;

  Operand number();
  Operand unary();
  Operand binary(int leastPrecedence);
  Operand reference();
  Operand group(Operand::Kind kind, std::string_view closer);

  std::string_view text, rest, current, previous;
  unsigned lineNumber = 1, depth = 0;
  bool inInlineAssembly = false;
};

} // namespace gantry::cpu::ptx

#endif // GANTRY_CPU_COMPILER_PTX_SYNTAX_TOKENS_H
