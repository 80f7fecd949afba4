/* The shared engine compiles a function, and calls it. */

#include "Check.h"

#include "gantry/engine.h"

int main(void) {
  static const char source[] = "func.func @twice(%x: i64) -> i64 {\n"
                               "  %y = arith.addi %x, %x : i64\n"
                               "  return %y : i64\n"
                               "}\n";
  GantryProgram *program = gantryProgramCreate(NULL, NULL);
  CHECK(gantryProgramParse(program, source, strlen(source), "twice.mlir") == 0);
  const GantryPackedFunction twice = gantryProgramLookUp(program, "twice");
  CHECK(twice != NULL);
  int64_t input = 21, result = 0;
  twice((void *[]){&input, &result});
  CHECK(result == 42);
  gantryProgramDestroy(program);
  return 0;
}
