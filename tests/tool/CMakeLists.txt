# Distributions install NumPy, Pillow and pytest for the system's Python, which may not be first on the PATH.
find_program(DLPRIM_PYTHON python3 HINTS /usr/bin REQUIRED DOC "A Python with NumPy, Pillow and pytest")

foreach(name bench devices npy operators outputs pictures usage)
  add_test(NAME tool/${name}
    COMMAND ${DLPRIM_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(tool/${name} PROPERTIES ENVIRONMENT "DLPRIM_TOOL=$<TARGET_FILE:dlprim_tool>")
endforeach()
