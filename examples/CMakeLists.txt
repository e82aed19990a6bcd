add_executable(quickstart quickstart.c)
dlprim_compile_options(quickstart)
target_link_libraries(quickstart PRIVATE dlprim::dlprim)

if(DLPRIM_BUILD_TESTS)
  enable_testing()
  add_test(NAME examples/quickstart COMMAND quickstart)
  set_tests_properties(examples/quickstart PROPERTIES
    PASS_REGULAR_EXPRESSION "3 3 2 2 1 1\n3 3 2 2 1 1\n6 6 5 5 4 4\n6 6 5 5 4 4\n")
endif()
