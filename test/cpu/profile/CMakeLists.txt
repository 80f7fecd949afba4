foreach(name IN ITEMS measured page programs random)
  gantry_add_python_test(profile-${name} TESTS test_${name} ENVIRONMENT GANTRY_DEVICE=cpu)
endforeach()
gantry_add_python_test(profile-beside-ncu TESTS test_beside_ncu.Reading)
