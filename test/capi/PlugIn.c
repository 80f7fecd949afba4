/* A plug-in that holds the async runtime as a static component. */

#include "gantry/async.h"

GANTRY_VISIBLE void runOneTask(void) {
  void *token = mlirAsyncRuntimeCreateToken();
  mlirAsyncRuntimeExecute(token, mlirAsyncRuntimeEmplaceToken);
  mlirAsyncRuntimeAwaitToken(token);
  mlirAsyncRuntimeDropRef(token, 1);
}
