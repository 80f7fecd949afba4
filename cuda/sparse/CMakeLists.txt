target_sources(mlir_cuda_runtime PRIVATE
  Libraries.cpp
  Operands.cpp
  Products.cpp
  TwoOfFour.cpp
  Work.cpp)
