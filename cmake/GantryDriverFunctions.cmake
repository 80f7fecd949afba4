# Lists every function of the CUDA driver API, from the vendor's cudaTypedefs.h.

# gantry_list_driver_functions(<folder>) writes these there:
#   DriverFunctions.def   X(name, version), for each signature that a function has had
#   DriverSymbols.def     X(index, symbol, name, version), for each symbol of libcuda.so.1
#   driver-exports.txt    those symbols
#
# A function's n-th signature has the symbol <name>_v<n>, except for the first. One that takes a
# stream has a twin for the per-thread default stream, which ends in _ptsz or _ptds.
function(gantry_list_driver_functions folder)
  set(header ${CUDA_INCLUDE_DIR}/cudaTypedefs.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(READ ${header} text)
  string(REGEX MATCHALL "\\*PFN_cu[A-Za-z0-9]+_v[0-9]+(_pt[sdz]+)?" types "${text}")
  list(SORT types COMPARE NATURAL)
  set(names "")
  foreach(type IN LISTS types)
    string(REGEX MATCH "PFN_(cu[A-Za-z0-9]+)_v([0-9]+)(.*)" ignored ${type})
    list(APPEND names ${CMAKE_MATCH_1})
    if(CMAKE_MATCH_3)
      set(twin_${CMAKE_MATCH_1} ${CMAKE_MATCH_3})
    else()
      list(APPEND versions_${CMAKE_MATCH_1} ${CMAKE_MATCH_2})
    endif()
  endforeach()
  # Its type is in cudaProfilerTypedefs.h.
  foreach(name IN ITEMS cuProfilerStart cuProfilerStop)
    list(APPEND names ${name})
    set(versions_${name} 4000)
  endforeach()
  set(twin_cuGetProcAddress _ptsz) # cuda.h declares it, though it has no type.
  list(REMOVE_DUPLICATES names)

  set(index 0)
  foreach(name IN LISTS names)
    list(REMOVE_DUPLICATES versions_${name})
    set(number 1)
    set(symbol ${name})
    foreach(version IN LISTS versions_${name})
      string(APPEND functions "X(${name}, ${version})\n")
      set(spellings ${symbol})
      if(twin_${name})
        list(APPEND spellings ${symbol}${twin_${name}})
      endif()
      foreach(spelling IN LISTS spellings)
        string(APPEND symbols "X(${index}, ${spelling}, ${name}, ${version})\n")
        string(APPEND exports "${spelling}\n")
        math(EXPR index "${index} + 1")
      endforeach()
      math(EXPR number "${number} + 1")
      set(symbol ${name}_v${number})
    endforeach()
  endforeach()
  file(CONFIGURE OUTPUT ${folder}/DriverFunctions.def CONTENT "${functions}")
  file(CONFIGURE OUTPUT ${folder}/DriverSymbols.def CONTENT "${symbols}")
  file(CONFIGURE OUTPUT ${folder}/driver-exports.txt CONTENT "${exports}")
endfunction()
