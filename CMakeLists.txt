cmake_minimum_required(VERSION 4.4)
project(rondo VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "A C++23 runtime with Node's event loop on every thread")

option(RONDO_SYSTEM_ALLOCATOR "Use malloc in place of mimalloc and Rondo's free lists, as sanitizers need" OFF)
set(RONDO_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=; implies the system allocator")

# Rondo has no C++ modules, and a source that is scanned for them silently leaves its unity build.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_CXX_EXTENSIONS OFF)
  option(BUILD_TESTING "Build the tests and benchmarks" ON)
  option(RONDO_BUILD_EXAMPLES "Offer the examples, and build them along with the tests" ON)
  option(RONDO_BUILD_BENCHMARKS "Build the benchmarks along with the tests" ON)
  option(RONDO_STRICT "As in CI: a warning is an error, and a test that lacks its tool fails" OFF)
  option(RONDO_PRECOMPILE_HEADERS "Speed up an unoptimised clang's build of the tests" OFF)
  include(cmake/development.cmake)
endif()

if(RONDO_SANITIZE OR CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  set(RONDO_SYSTEM_ALLOCATOR ON)
endif()

include(GNUInstallDirs)
include(cmake/rondo-dependencies.cmake)
include(cmake/modules.cmake)

add_subdirectory(queues)
add_subdirectory(runtime)
add_subdirectory(workers)
add_subdirectory(io)
add_subdirectory(perf)

# mimalloc replaces malloc only if the program itself loads it, ahead of the C library. The program takes no symbol
# from it, so the linker must be told to keep it. queues/CMakeLists.txt explains the order.
function(rondo_allocator_flag variable mimalloc)
  set(${variable} "-Wl,--push-state,--no-as-needed,-lstdc++,${mimalloc},--pop-state" PARENT_SCOPE)
endfunction()
if(BUILD_SHARED_LIBS AND NOT RONDO_SYSTEM_ALLOCATOR)
  rondo_allocator_flag(allocator_flag $<TARGET_LINKER_FILE:mimalloc>)
  target_link_libraries(rondo_queues INTERFACE ${allocator_flag} $<LINK_ONLY:mimalloc>) # the last gives the rpath
endif()

add_library(rondo INTERFACE)
target_link_libraries(rondo INTERFACE rondo::workers rondo::io rondo::perf)
rondo_publish(rondo rondo INTERFACE)

add_subdirectory(tls)
add_subdirectory(http)
add_subdirectory(nats)

include(cmake/package.cmake)

if(PROJECT_IS_TOP_LEVEL)
  if(BUILD_TESTING)
    enable_testing()
  endif()
  if(RONDO_BUILD_EXAMPLES AND BUILD_TESTING)
    add_subdirectory(examples)
  elseif(RONDO_BUILD_EXAMPLES)
    add_subdirectory(examples EXCLUDE_FROM_ALL) # so that an install or a package does not wait for them
  endif()
  if(BUILD_TESTING)
    add_subdirectory(tests)
    if(RONDO_BUILD_BENCHMARKS)
      add_subdirectory(bench)
    endif()
    if(RONDO_PRECOMPILE_HEADERS)
      include(cmake/precompiled-headers.cmake)
    endif()
  endif()
endif()
