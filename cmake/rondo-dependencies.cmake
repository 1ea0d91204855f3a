# What a program that links Rondo needs. Both the build and the installed package include this.
if(CMAKE_VERSION VERSION_LESS 4.4
   OR (CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
   OR (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 22))
  message(FATAL_ERROR "Rondo needs CMake 4.4 and GCC 16, or clang 22 with GCC 16's libstdc++, or later ones. This is "
                      "CMake ${CMAKE_VERSION} with ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}.")
endif()

# clang takes its libstdc++ from the usual places, where it may be older than the GCC on the PATH.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  try_compile(rondo_has_its_library SOURCE_FROM_CONTENT library.cpp
              "#include <version>\nstatic_assert(_GLIBCXX_RELEASE >= 16); int main() {}" NO_CACHE)
  if(NOT rondo_has_its_library)
    message(FATAL_ERROR "Rondo needs GCC 16's libstdc++, and ${CMAKE_CXX_COMPILER} does not find it. Put "
                        "--gcc-install-dir=FOLDER in CXXFLAGS, with the folder of `g++ -print-libgcc-file-name`.")
  endif()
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
