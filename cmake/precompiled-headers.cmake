# Parsing the standard library is most of what an unoptimised clang does for a test or an example, so it is done once.
# The libraries and g++'s builds go without, and so still show a missing include.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
  return()
endif()

set(headers algorithm any array atomic chrono condition_variable coroutine deque filesystem format fstream functional
            future iostream map memory mutex numeric optional random ranges set source_location span sstream stop_token
            string thread typeindex unordered_map variant vector gtest/gtest.h)
list(TRANSFORM headers REPLACE ".+" "<\\0>")
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(rondo_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_compile_features(rondo_precompiled PRIVATE cxx_std_23)
find_package(GTest REQUIRED)
target_link_libraries(rondo_precompiled PRIVATE GTest::gtest)
target_precompile_headers(rondo_precompiled PRIVATE ${headers})

function(rondo_reuse_headers_in folder)
  # Where gcc has been enabled for C, CMake would look for the headers under gcc's name for them.
  get_directory_property(extension DIRECTORY ${folder} DEFINITION CMAKE_PCH_EXTENSION)
  if(NOT extension STREQUAL CMAKE_PCH_EXTENSION)
    return()
  endif()
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    get_target_property(options ${target} COMPILE_OPTIONS)
    get_target_property(sources ${target} SOURCES)
    # clang refuses headers that were compiled at another level of optimisation.
    if(type MATCHES "EXECUTABLE|OBJECT_LIBRARY" AND sources MATCHES "[.]cpp" AND NOT options MATCHES "(^|;)-O[1-3]")
      target_precompile_headers(${target} REUSE_FROM rondo_precompiled)
    endif()
  endforeach()
  get_directory_property(folders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(inner IN LISTS folders)
    rondo_reuse_headers_in(${inner})
  endforeach()
endfunction()

get_directory_property(folders SUBDIRECTORIES)
foreach(folder IN LISTS folders)
  rondo_reuse_headers_in(${folder})
endforeach()
