# What a program that links Rondo needs. Both the build and the installed package include this.
if(CMAKE_VERSION VERSION_LESS 4.4
   OR (CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
   OR (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 22))
  message(FATAL_ERROR "Rondo needs CMake 4.4 and GCC 16, or clang 22 with GCC 16's libstdc++, or later ones. This is "
                      "CMake ${CMAKE_VERSION} with ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}.")
endif()

find_package(Threads REQUIRED)

if(NOT TARGET rondo::libuv)
  find_library(RONDO_LIBUV_LIBRARY uv REQUIRED)
  add_library(rondo::libuv UNKNOWN IMPORTED GLOBAL)
  set_target_properties(rondo::libuv PROPERTIES IMPORTED_LOCATION "${RONDO_LIBUV_LIBRARY}")
endif()

if(NOT RONDO_SYSTEM_ALLOCATOR)
  find_package(mimalloc CONFIG REQUIRED GLOBAL)
endif()
