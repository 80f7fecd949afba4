/* Stands for both wrappers on a machine that the environment describes, with a
 * space between lines. */

#include "gantry/export.h"

#include <stdlib.h>
#include <string.h>

static const char *linesOf(const char *variable) {
  char *text = strdup(getenv(variable));
  for (char *space; (space = strchr(text, ' '));)
    *space = '\n';
  return text;
}

GANTRY_EXPORT const char *gantryCudaDescribe(void) { return linesOf("CUDA"); }
GANTRY_EXPORT const char *gantryRocmDescribe(void) { return linesOf("ROCM"); }
