// Two dialects in a cycle: A depends on B, and an extension of B loads A. Each
// says when it is initialised. A pass turns their operations into constants.

#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"

#include <cstdio>

using namespace mlir;

namespace {

struct DialectB : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(DialectB)
  static constexpr StringLiteral getDialectNamespace() { return "cycle_b"; }

  explicit DialectB(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<DialectB>()) {
    allowUnknownOperations();
    std::puts("initialised B");
  }
};

struct DialectA : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(DialectA)
  static constexpr StringLiteral getDialectNamespace() { return "cycle_a"; }

  explicit DialectA(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<DialectA>()) {
    context->loadDialect<DialectB>();
    allowUnknownOperations();
    std::puts("initialised A");
  }
};

struct LowerPass : PassWrapper<LowerPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerPass)
  StringRef getArgument() const override { return "lower-cycle"; }

  LogicalResult initialize(MLIRContext *context) override {
    return success(context->getOrLoadDialect("arith"));
  }

  void runOnOperation() override {
    getOperation()->walk([](Operation *op) {
      const StringRef name = op->getName().getStringRef();
      if (name == "cycle_a.crash")
        __builtin_trap();
      if (!name.starts_with("cycle_"))
        return;
      OpBuilder builder(op);
      op->replaceAllUsesWith(
          builder.create(op->getLoc(), builder.getStringAttr("arith.constant"),
                         {}, op->getResultTypes(), op->getAttrs()));
      op->erase();
    });
  }
};

void registerDialects(DialectRegistry *registry) {
  registry->insert<DialectA, DialectB>();
  registry->addExtension(+[](MLIRContext *context, DialectB *) {
    const auto *a = context->getOrLoadDialect<DialectA>();
    std::printf("extended B with %s\n", a->getNamespace().str().c_str());
  });
}

} // namespace

extern "C" [[gnu::visibility("default")]] DialectPluginLibraryInfo
mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "cycle", "1", registerDialects};
}

extern "C" [[gnu::visibility("default")]] PassPluginLibraryInfo
mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "cycle", "1",
          [] { PassRegistration<LowerPass>(); }};
}
