// Defines the syntax tree of PTX, and the parser's entry points. This layer
// does not use LLVM. Names in the tree are views into the source text, which
// must outlive it.

#ifndef GANTRY_CPU_COMPILER_PTX_SYNTAX_SYNTAX_H
#define GANTRY_CPU_COMPILER_PTX_SYNTAX_SYNTAX_H

#include "cpu/abi/Operations.h"
#include "cpu/abi/PtxTypes.h"

#include <map>
#include <string>
#include <variant>
#include <vector>

namespace gantry::cpu::ptx {

inline constexpr size_t kMaxTextBytes = size_t{64} << 20;
/// The deepest nesting of braces, brackets, and operators in a constant.
inline constexpr unsigned kMaxNesting = 64;
/// The limit on the size of one variable, and also of a module's variables
/// together.
inline constexpr size_t kMaxVariableBytes = size_t{1} << 30;
inline constexpr size_t kMaxAlignment = size_t{1} << 16;

/// PTX's state spaces, which are its kinds of memory.
enum class Space { Generic, Reg, Param, Local, Shared, Const, Global };

/// Returns the state space with this name, which has no leading dot, or Generic
/// if there is none. The shared memories of a cluster's blocks all count as one
/// space.
Space findSpace(std::string_view name);

struct Operand {
  enum Kind {
    /// A register or a symbol, in `name`, plus the offset in `value`.
    Name,
    /// These three are literals, whose bits are in `value`.
    Integer,
    Single,
    Double,
    /// These four have `parts`. They are written [a], {a, b}, (a, b) and a|b.
    Address,
    Vector,
    List,
    Pair
  };

  Kind kind = Integer;
  /// Whether a name has ! before it, or a minus sign.
  bool isNegated = false, isMinus = false;
  std::string_view name = {};
  uint64_t value = 0;
  std::vector<Operand> parts = {};

  bool isLiteral() const { return kind >= Integer && kind <= Double; }
  /// Converts a literal to the type, and returns its bits.
  uint64_t bitsAs(DataType type) const;
};

struct ParsedInstruction {
  std::string_view text, name;
  /// The modifiers and types after the name, without their dots.
  std::vector<std::string_view> modifiers;
  std::vector<Operand> operands;
  /// The predicate of @p or @!p. Its kind is Name only if the instruction has
  /// one.
  Operand guard;
};

struct Variable {
  /// Marks eight bytes of the initial value that hold a symbol's address.
  struct Relocation {
    size_t offset;
    std::string_view symbol;
    uint64_t addend;
  };

  std::string_view name;
  unsigned line = 0;
  Space space = Space::Generic;
  DataType type;
  size_t bytes = 0, alignment = 0;
  /// For a declaration of registers as name<N>, this is N. Otherwise it is
  /// zero.
  size_t registerCount = 0;
  /// A vector, such as one of .v4, counts as an array.
  bool isArray = false, isExtern = false, isPointer = false;
  /// The first bytes of the initial value. The rest are zero.
  std::string initial = {};
  std::vector<Relocation> relocations = {};
};

struct Signature {
  std::vector<Variable> results, parameters;
};

/// A label in the code. If `table` is not empty, it instead names a list of
/// labels for an indirect branch.
struct CodeLabel {
  std::string_view name;
  std::vector<std::string_view> table = {};
};

/// Names the signature of an indirect call.
struct Prototype {
  std::string_view name;
  Signature signature;
};

struct SourceLocation {
  /// A file's number, a line and a column.
  using Position = std::array<unsigned, 3>;
  Position position;
  /// The call that this code was inlined into, or zeros.
  Position inlinedAt = {};
};

struct Statement;
using Statements = std::vector<Statement>;

struct Statement {
  unsigned line;
  std::variant<ParsedInstruction, CodeLabel, Variable, Prototype,
               SourceLocation, Statements>
      content;
};

/// A kernel (.entry) or a device function (.func).
struct Routine {
  std::string_view name;
  unsigned line = 0;
  bool isKernel = false, hasBody = false;
  /// The most threads in a block, or zero if the kernel states no bound.
  uint64_t maxThreads = 0;
  /// The only shape that a block may have, or zeros.
  std::array<uint32_t, 3> requiredBlock = {};
  simt::ClusterAttributes cluster = {};
  Signature signature = {};
  Statements body = {};
};

struct ParsedModule {
  /// The chip in its .target, such as "sm_90a".
  std::string_view target;
  std::vector<Variable> variables;
  /// A routine appears once for each declaration, as well as for its
  /// definition.
  std::vector<Routine> routines;
  std::map<std::string_view, std::string_view> aliases;
  std::map<unsigned, std::string> files;
};

/// These parse a whole module, and the statements of inline PTX. They throw an
/// Error that gives the line and what is wrong with it.
ParsedModule parseModule(std::string_view text);
Statements parseStatements(std::string_view text);

/// Quotes text from the input for a message, shortened and on one line.
std::string quoted(std::string_view text);

/// Returns the type with this name, which has no leading dot, such as "f16x2".
/// Returns null if there is none.
const DataType *findType(std::string_view name);

} // namespace gantry::cpu::ptx

#endif // GANTRY_CPU_COMPILER_PTX_SYNTAX_SYNTAX_H
