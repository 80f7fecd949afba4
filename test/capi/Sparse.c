/* The sparse runtime, and what it gives a program after an error. */

#include "Check.h"

#include "gantry/sparse.h"

enum { kIndex = 0, kF64 = 1 };
enum { kEmpty, kFromReader, kAssemble };

static GantryMemRef1d pair(uint64_t *numbers) {
  return (GantryMemRef1d){numbers, numbers, 0, 2, 1};
}

/* A 2 by 3 matrix, as CSR. */
static GantrySparseTensor *make(uint32_t action, void *source) {
  const GantryMemRef1d sizes = pair((uint64_t[]){2, 3}),
                       types = pair((uint64_t[]){1 << 16, 4 << 16}),
                       map = pair((uint64_t[]){0, 1});
  return _mlir_ciface_newSparseTensor(&sizes, &sizes, &types, &map, &map,
                                      kIndex, kIndex, kF64, action, source);
}

static void insert(GantrySparseTensor *tensor, uint64_t row, uint64_t column,
                   double value) {
  const GantryMemRef1d place = pair((uint64_t[]){row, column});
  _mlir_ciface_lexInsertF64(tensor, &place,
                            &(GantryMemRef0d){&value, &value, 0});
}

/* Walks the rows as generated code would, and frees the tensor. */
static double sum(GantrySparseTensor *tensor) {
  GantryMemRef1d positions, values;
  _mlir_ciface_sparsePositions0(&positions, tensor, 1);
  _mlir_ciface_sparseValuesF64(&values, tensor);
  CHECK(sparseLvlSize(tensor, 0) == 2 && positions.size == 3);
  const uint64_t *starts = positions.aligned;
  CHECK(starts[2] == (uint64_t)values.size);
  double total = 0;
  for (uint64_t i = starts[0]; i < starts[2]; ++i)
    total += ((double *)values.aligned)[i];
  delSparseTensor(tensor);
  return total;
}

static void testInsertionOutOfOrder(void) {
  GantrySparseTensor *tensor = make(kEmpty, NULL);
  insert(tensor, 1, 2, 1);
  insert(tensor, 0, 1, 2);
  insert(tensor, 0, 0, 4);
  endLexInsert(tensor);
  CHECK_ERROR("(0, 1) is inserted after (1, 2)");
  CHECK(sum(tensor) == 0);
}

static void testFallingPositions(void) {
  void *buffers[] = {(uint64_t[]){0, 2, 1}, (uint64_t[]){0, 1},
                     (double[]){1, 2}};
  CHECK(sum(make(kAssemble, buffers)) == 0);
  CHECK_ERROR("fall from 2 to 1");
}

static void testMissingFile(void) {
  const GantryMemRef1d shape = pair((uint64_t[]){2, 3});
  GantrySparseReader *reader =
      _mlir_ciface_createCheckedSparseTensorReader("absent.mtx", &shape, kF64);
  CHECK(getSparseTensorReaderNSE(reader) == 0);
  CHECK(sum(make(kFromReader, reader)) == 0);
  delSparseTensorReader(reader);
  CHECK_ERROR("absent.mtx");
}

static void writeOneEntry(const char *path) {
  double value = 2.5;
  const GantryMemRef1d sizes = pair((uint64_t[]){2, 3}),
                       place = pair((uint64_t[]){0, 2});
  GantrySparseWriter *writer = createSparseTensorWriter(path);
  _mlir_ciface_outSparseTensorWriterMetaData(writer, 2, 1, &sizes);
  _mlir_ciface_outSparseTensorWriterNextF64(
      writer, 2, &place, &(GantryMemRef0d){&value, &value, 0});
  delSparseTensorWriter(writer);
}

int main(void) {
  listen();
  testInsertionOutOfOrder();
  testFallingPositions();
  testMissingFile();
  writeOneEntry("absent/out.tns");
  CHECK_ERROR("absent/out.tns");
  writeOneEntry(getTensorFilename(987));
  CHECK_ERROR("TENSOR987 is not set");

  GantrySparseTensor *tensor = make(kEmpty, NULL);
  insert(tensor, 0, 1, 2);
  insert(tensor, 1, 2, 1);
  endLexInsert(tensor);
  CHECK(sum(tensor) == 3);
  writeOneEntry("");
  CHECK_PRINTED("# extended FROSTT format\n2 1\n2 3\n1 3 2.5\n");
  CHECK(errors.length == 0);
  return 0;
}
