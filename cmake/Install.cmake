# What `cmake --install` writes. Every path in it is relative, so the prefix can be moved.
include(CMakePackageConfigHelpers)

# dlprim_install_library(NAME PKG_CONFIG_NAME REQUIRES)
function(dlprim_install_library name pc_name requires)
  foreach(kind IN LISTS DLPRIM_KINDS)
    install(TARGETS ${name}_${kind} EXPORT dlprim)
  endforeach()

  get_target_property(needs ${name}_${DLPRIM_DEFAULT_KIND} DLPRIM_NEEDS)
  list(TRANSFORM needs PREPEND -l)
  list(JOIN needs " " needs)
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/dlprim.pc.in ${pc_name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${pc_name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

if(APPLE)
  set(origin @loader_path)
else()
  set(origin $ORIGIN)
endif()

install(DIRECTORY include/dlprim TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
dlprim_install_library(dlprim dlprim "")
if(DLPRIM_BUILD_ONNX)
  dlprim_install_library(dlprim_onnx dlprim-onnx "dlprim = ${PROJECT_VERSION}")
endif()
if(TARGET dlprim_onnx_shared)
  set_target_properties(dlprim_onnx_shared PROPERTIES INSTALL_RPATH ${origin})
endif()

if(DLPRIM_BUILD_PROVIDER)
  install(TARGETS dlprim_provider LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT provider)
endif()

if(DLPRIM_BUILD_TOOL)
  install(TARGETS dlprim_tool)
  install(FILES docs/dlprim.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  if(BUILD_SHARED_LIBS)
    file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(dlprim_tool PROPERTIES INSTALL_RPATH ${origin}/${to_libraries})
  endif()
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/dlprim)
install(EXPORT dlprim NAMESPACE dlprim:: FILE dlprimTargets.cmake DESTINATION ${package_dir})
configure_package_config_file(cmake/dlprimConfig.cmake.in dlprimConfig.cmake INSTALL_DESTINATION ${package_dir}
                              NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(dlprimConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/dlprimConfig.cmake ${PROJECT_BINARY_DIR}/dlprimConfigVersion.cmake
        DESTINATION ${package_dir})
