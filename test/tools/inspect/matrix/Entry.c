/* A plugin's entry, which uses whichever parts were linked in. It has the name
 * that mlir-runner calls, so that every host runs the same code. */

#define PART __attribute__((weak, visibility("hidden")))
#define HOOK __attribute__((visibility("default")))

PART void usePool(void);
PART void parseOptions(void);
PART void useContext(void);

HOOK void __mlir_execution_engine_init(void) {
  if (usePool)
    usePool();
  if (parseOptions)
    parseOptions();
  if (useContext)
    useContext();
}

HOOK void __mlir_execution_engine_destroy(void) {}
