add_executable(dlprim_tool
  dlprim/frame_options.c dlprim/job.c dlprim/json.c dlprim/main.c dlprim/message.c dlprim/operation.c
  dlprim/options.c dlprim/text.c
  dlprim/bench/arithmetic.c dlprim/bench/layers.c
  dlprim/bench/cases.c dlprim/bench/overhead.c dlprim/bench/report.c dlprim/bench/throughput.c
  dlprim/bench/reductions.c
  dlprim/bench/elementwise.c
  dlprim/files/colour_profile.c dlprim/files/deep_frame.c dlprim/files/missing_formats.c
  dlprim/files/load.c dlprim/files/npy.c dlprim/files/npy_header.c dlprim/files/raw.c
  dlprim/files/save.c
  dlprim/os/${DLPRIM_OS}.c dlprim/os/${DLPRIM_OS}_signals.c dlprim/os/${DLPRIM_OS}_worker.c
  dlprim/report/page.c dlprim/report/steps.c dlprim/report/supervisor.c
  dlprim/model/feed_options.c
  dlprim/verbs/bench.c dlprim/verbs/crop.c dlprim/verbs/devices.c dlprim/verbs/preprocess.c dlprim/verbs/resize.c
  dlprim/verbs/report.c dlprim/verbs/selftest.c dlprim/verbs/slice.c dlprim/verbs/split.c)
dlprim_compile_options(dlprim_tool)
target_compile_definitions(dlprim_tool PRIVATE _XOPEN_SOURCE=700 _DEFAULT_SOURCE _DARWIN_C_SOURCE _FILE_OFFSET_BITS=64)
target_compile_options(dlprim_tool PRIVATE $<$<CONFIG:Release>:-O2>)
target_include_directories(dlprim_tool PRIVATE dlprim)
target_link_libraries(dlprim_tool PRIVATE dlprim::dlprim m)
set_target_properties(dlprim_tool PROPERTIES OUTPUT_NAME dlprim RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(WIN32)
  enable_language(RC)
  target_sources(dlprim_tool PRIVATE dlprim/os/windows.rc)
endif()

if(DLPRIM_PICTURES)
  target_sources(dlprim_tool PRIVATE dlprim/files/exif.c dlprim/files/jpeg.c dlprim/files/picture.c dlprim/files/png.c)
  target_link_libraries(dlprim_tool PRIVATE PNG::PNG JPEG::JPEG)
  target_compile_definitions(dlprim_tool PRIVATE TOOL_HAS_PICTURES)
  foreach(format IN LISTS DLPRIM_MORE_FORMATS)
    string(TOLOWER ${format} name)
    target_sources(dlprim_tool PRIVATE dlprim/files/${name}.c)
    target_compile_definitions(dlprim_tool PRIVATE TOOL_HAS_${format})
    target_include_directories(dlprim_tool SYSTEM PRIVATE ${DLPRIM_${format}_HEADERS})
    target_link_libraries(dlprim_tool PRIVATE ${DLPRIM_${format}_LINK})
  endforeach()
endif()

if(DLPRIM_BUILD_ONNX)
  target_sources(dlprim_tool PRIVATE
    dlprim/bench/model.c dlprim/model/classes.c dlprim/model/feed.c dlprim/model/picture.c dlprim/model/profile.c
    dlprim/model/picture_output.c dlprim/model/pieces.c dlprim/model/session.c dlprim/verbs/info.c dlprim/verbs/run.c
    dlprim/verbs/tune.c dlprim/model/precision.c dlprim/files/text_file.c
    dlprim/model/output_files.c dlprim/model/unsupported.c
    dlprim/decode/boxes.c dlprim/decode/canvas.c dlprim/decode/findings.c dlprim/decode/font.c dlprim/decode/layouts.c
    dlprim/decode/masks.c)
  target_compile_definitions(dlprim_tool PRIVATE TOOL_HAS_MODELS)
  target_link_libraries(dlprim_tool PRIVATE dlprim::onnx)
  if(Iconv_FOUND)
    target_compile_definitions(dlprim_tool PRIVATE TOOL_HAS_ICONV)
    target_link_libraries(dlprim_tool PRIVATE Iconv::Iconv)
  endif()
endif()
