# Run with cmake -P. Writes OUTPUT, which defines the tables of backend/opencl/driver/kernel_files.h for SOURCES. Each
# file goes by the name that includes it: its path from ROOT, without any src/.
cmake_minimum_required(VERSION 3.21)

set(texts "")
set(rows "")
set(bytes 0)
foreach(source IN LISTS SOURCES)
  file(RELATIVE_PATH name "${ROOT}" "${source}")
  string(REGEX REPLACE "^src/" "" name "${name}")
  file(READ "${source}" text)
  if(text MATCHES "[^\n -~]")
    message(FATAL_ERROR "${name} has a character that is not printable ASCII.")
  endif()
  if(CONFIG STREQUAL "MinSizeRel")
    # Comments and spare spaces go, and every line keeps its number.
    while(text MATCHES "/\\*([^*]|\\*+[^*/])*\\*+/")
      set(comment "${CMAKE_MATCH_0}")
      string(REGEX REPLACE "[^\n]+" " " line_ends "${comment}")
      string(REPLACE "${comment}" "${line_ends}" text "${text}")
    endwhile()
    string(REGEX REPLACE "  +" " " text "${text}")
    string(REGEX REPLACE "([,;{]|[^\\]\n) " "\\1" text "${text}")
  endif()
  if(NOT text MATCHES "\n$")
    string(APPEND text "\n")
  endif()
  string(LENGTH "${text}" length)
  string(APPEND texts "${text}")
  string(APPEND rows "    {\"${name}\", ${bytes}, ${length}},\n")
  math(EXPR bytes "${bytes} + ${length}")
endforeach()

# Windows would write each line's end as two bytes.
file(CONFIGURE OUTPUT ${OUTPUT}.txt CONTENT "@texts@" @ONLY NEWLINE_STYLE LF)
file(ARCHIVE_CREATE OUTPUT ${OUTPUT}.gz PATHS ${OUTPUT}.txt FORMAT raw COMPRESSION GZip COMPRESSION_LEVEL 9)
file(READ ${OUTPUT}.gz stream HEX)
file(SIZE ${OUTPUT}.txt room)
file(REMOVE ${OUTPUT}.txt ${OUTPUT}.gz)

# gzip's header has ten bytes, which hold the time, and then perhaps a name.
string(REGEX REPLACE "(..)" "0x\\1," stream "${stream}")
string(SUBSTRING "${stream}" 15 4 flags)
string(SUBSTRING "${stream}" 50 -1 stream)
if(flags STREQUAL "0x08")
  string(FIND "${stream}" "0x00," name_end)
  math(EXPR name_end "${name_end} + 5")
  string(SUBSTRING "${stream}" ${name_end} -1 stream)
elseif(NOT flags STREQUAL "0x00")
  message(FATAL_ERROR "CMake wrote a gzip header with the flags ${flags}, which this script cannot skip.")
endif()

file(WRITE "${OUTPUT}" "#include \"backend/opencl/driver/kernel_files.h\"\n"
                       "const uint8_t dlpi_deflated_kernels[] = {${stream}};\n"
                       "char dlpi_inflated_kernels[${room} + 1];\n"
                       "const kernel_file dlpi_kernel_files[MAX_KERNEL_FILES] = {\n${rows}};\n")
