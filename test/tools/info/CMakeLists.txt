gantry_add_lit(info)
add_dependencies(gantry-tests gantry-info gantry_null_driver)
