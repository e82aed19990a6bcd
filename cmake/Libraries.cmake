# Each library is compiled once, and linked as both a static and a shared one.
include(GNUInstallDirs)

# Raise this whenever a public struct or function changes in a way that breaks programs already linked.
set(DLPRIM_ABI_VERSION 1)

if(BUILD_SHARED_LIBS)
  set(DLPRIM_DEFAULT_KIND shared)
else()
  set(DLPRIM_DEFAULT_KIND static)
endif()

# A DLL's objects carry export marks, so Windows gets one kind at a time.
if(WIN32)
  set(DLPRIM_OS windows)
  set(DLPRIM_KINDS ${DLPRIM_DEFAULT_KIND})
else()
  set(DLPRIM_OS posix)
  set(DLPRIM_KINDS static shared)
endif()

# Makes NAME_objects. Inside another project they are built only if something links to them.
function(dlprim_add_objects name)
  add_library(${name}_objects OBJECT EXCLUDE_FROM_ALL ${ARGN})
  dlprim_compile_options(${name}_objects)
  set_target_properties(${name}_objects PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
  if(WIN32 AND BUILD_SHARED_LIBS)
    target_compile_definitions(${name}_objects PRIVATE DLP_BUILDING_DLL)
  endif()
  target_include_directories(${name}_objects PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
endfunction()

# Links NAME_objects into NAME_static and NAME_shared, known to users as dlprim::PUBLIC_NAME.
# LINK is what they link to here. NEEDS is the same by plain names, for a static link on another machine, where
# the project may have no C compiler with which to look for threads.
function(dlprim_add_libraries name public_name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "LINK;NEEDS")
  foreach(kind IN LISTS DLPRIM_KINDS)
    set(target ${name}_${kind})
    string(TOUPPER ${kind} type)
    add_library(${target} ${type} $<TARGET_OBJECTS:${name}_objects>)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} EXPORT_NAME ${public_name} DLPRIM_NEEDS "${arg_NEEDS}"
                                               VERSION ${PROJECT_VERSION} SOVERSION ${DLPRIM_ABI_VERSION})
    target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                   $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    foreach(library IN LISTS arg_LINK)
      target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:${library}>)
    endforeach()
    if(NOT DLPRIM_INSTALL AND NOT (PROJECT_IS_TOP_LEVEL AND kind STREQUAL DLPRIM_DEFAULT_KIND))
      set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
  endforeach()

  add_library(dlprim::${public_name} ALIAS ${name}_${DLPRIM_DEFAULT_KIND})
  if(TARGET ${name}_static)
    foreach(library IN LISTS arg_NEEDS)
      target_link_libraries(${name}_static INTERFACE $<INSTALL_INTERFACE:-l${library}>)
    endforeach()
    if(TARGET ${name}_shared)
      add_library(dlprim::${public_name}_static ALIAS ${name}_static)
      set_target_properties(${name}_static PROPERTIES EXPORT_NAME ${public_name}_static)
    endif()
  endif()
endfunction()
