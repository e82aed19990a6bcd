# Run with cmake -P. Writes kernel_texts.c and kernel_texts.h in OUTPUT_DIR, with one string dlpi_text_NAME for
# each file in SOURCES. The text is spelt as bytes, because C limits the length of a string literal.
set(declarations "")
set(definitions "")
foreach(source IN LISTS SOURCES)
  get_filename_component(name "${source}" NAME_WE)
  file(READ "${source}" text)
  # Comments and indentation are a third of the text. Only the file's name stays, for whoever reads a build log.
  string(REGEX REPLACE "/\\*[^*]*\\*+([^*/][^*]*\\*+)*/" " " text "${text}")
  string(REGEX REPLACE "  +" " " text "${text}")
  string(REGEX REPLACE " ?\n ?" "\n" text "${text}")
  string(HEX "/* ${name} */\n${text}" bytes)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND declarations "extern const char dlpi_text_${name}[];\n")
  string(APPEND definitions "const char dlpi_text_${name}[] = {${bytes}0};\n")
endforeach()
file(CONFIGURE OUTPUT "${OUTPUT_DIR}/kernel_texts.h" CONTENT "${declarations}")
file(WRITE "${OUTPUT_DIR}/kernel_texts.c" "#include \"kernel_texts.h\"\n${definitions}")
