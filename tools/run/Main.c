/* gantry-run's main. The rest is apart, so that it can be where MLIR is. */

#include "gantry/run.h"

int main(int argc, char **argv) { return gantryRunCommand(argc, argv); }
