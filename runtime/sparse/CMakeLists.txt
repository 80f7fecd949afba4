target_sources(gantry_archive PRIVATE
  Body.cpp
  Column.cpp
  Entries.cpp
  EntryParser.cpp
  Fields.cpp
  FileAbi.cpp
  Header.cpp
  Implied.cpp
  Level.cpp
  Ordering.cpp
  Reader.cpp
  Tensor.cpp
  TensorAbi.cpp
  TextFile.cpp
  Types.cpp
  Values.cpp
  Writer.cpp)
