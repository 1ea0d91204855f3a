# How a module's folder becomes a target.

# Headers that only Rondo's own sources include.
find_path(RONDO_LIBUV_INCLUDE_DIR uv.h REQUIRED)
set_target_properties(rondo::libuv PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${RONDO_LIBUV_INCLUDE_DIR}")

# Offers `target`, with this folder's include/, as rondo::<name> in the build and in the installed package.
function(rondo_publish target name scope)
  add_library(rondo::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(${target} ${scope} cxx_std_23)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS include/*.hpp)
  target_sources(${target} ${scope} FILE_SET HEADERS BASE_DIRS include FILES ${headers})
  install(TARGETS ${target} EXPORT rondo-targets FILE_SET HEADERS)
endfunction()

# The library rondo::<name>, from the sources given, or else from all in this folder's src/.
function(rondo_add_module name)
  set(sources ${ARGN})
  if(NOT sources)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
  endif()
  add_library(rondo_${name} ${sources})
  set_target_properties(rondo_${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    INSTALL_RPATH "$ORIGIN"
    # One translation unit builds several times faster, and lets the loop's phases be inlined into a turn.
    UNITY_BUILD ON
    UNITY_BUILD_BATCH_SIZE 0)
  if(BUILD_SHARED_LIBS)
    # A parent project may hide symbols by default, and Rondo marks none for export.
    set_property(TARGET rondo_${name} PROPERTY CXX_VISIBILITY_PRESET)
  endif()
  target_compile_options(rondo_${name} PRIVATE -fno-semantic-interposition)
  # g++ takes the one action that a library stores in a microtask for the likely one, and slows down all the others.
  target_compile_options(rondo_${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-speculatively-call-stored-functions>)
  rondo_publish(rondo_${name} ${name} PUBLIC)
endfunction()
