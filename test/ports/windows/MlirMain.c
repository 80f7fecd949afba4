/* What ./mlir-runner links to a program, whose own names it has changed. */

#include <malloc.h>

/* MLIR's coroutines come from aligned_alloc and go to free. Windows has no such
 * pair, so all the program's blocks are made aligned ones. */
void *aligned_alloc(size_t alignment, size_t bytes) {
  return _aligned_malloc(bytes, alignment);
}

void *mlir_malloc(size_t bytes) { return _aligned_malloc(bytes, 16); }
void mlir_free(void *block) { _aligned_free(block); }

void mlirMain(void);

int main(void) {
  mlirMain();
  return 0;
}
