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
    # Comments and spare spaces go, and every line keeps its number.
    while(text MATCHES "/\\*([^*]|\\*+[^*/])*\\*+/")
      set(comment "${CMAKE_MATCH_0}")
      string(REGEX REPLACE "[^\n]+" " " line_ends "${comment}")
      string(REPLACE "${comment}" "${line_ends}" text "${text}")
    endwhile()
    string(REGEX REPLACE "  +" " " text "${text}")
    string(REGEX REPLACE "([,;{]|[^\\]\n) " "\\1" text "${text}")
    string(REGEX REPLACE " ([-+*|!<>=]?=|[*<>?%&|]|&&|<<|>>|\\|\\|) " "\\1" text "${text}")
    # A sign keeps its spaces after an E or a P, where C would read it as part of a number.
    string(REGEX REPLACE "([^eEpP+-]) ([-+]) ([^+-])" "\\1\\2\\3" text "${text}")
    string(REGEX REPLACE " ([/:]) ([^*:])" "\\1\\2" text "${text}")
    string(REGEX REPLACE "([])}]| if|\nif|\nfor) " "\\1" text "${text}")
    string(REGEX REPLACE "([a-z]) \\*" "\\1*" text "${text}")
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
