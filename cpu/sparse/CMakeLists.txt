target_sources(gantry_cpu PRIVATE
  Arithmetic.cpp
  Descriptors.cpp
  Front.cpp
  Products.cpp
  Pruning.cpp
  TwoOfFour.cpp)
