# Run with cmake -P. Writes OUTPUT, which defines the table of backend/opencl/driver/kernel_files.h for SOURCES. Each
# file goes by the name that includes it: its path from ROOT, without any src/.
set(texts "")
set(rows "")
set(count 0)
foreach(source IN LISTS SOURCES)
  file(RELATIVE_PATH name "${ROOT}" "${source}")
  string(REGEX REPLACE "^src/" "" name "${name}")
  file(READ "${source}" text)
  if(CONFIG STREQUAL "MinSizeRel")
    # Spaces and one-line comments go, and every line keeps its number.
    string(REGEX REPLACE "/\\*[^*\n]*\\*/" " " text "${text}")
    string(REGEX REPLACE "  +" " " text "${text}")
  endif()
  # As bytes, because C limits the length of a string literal.
  string(HEX "${text}" bytes)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND texts "static const char text_${count}[] = {${bytes}0};\n")
  string(APPEND rows "    {\"${name}\", text_${count}},\n")
  math(EXPR count "${count} + 1")
endforeach()
file(WRITE "${OUTPUT}" "#include \"backend/opencl/driver/kernel_files.h\"\n${texts}"
                       "const kernel_file dlpi_kernel_files[MAX_KERNEL_FILES] = {\n${rows}};\n")
