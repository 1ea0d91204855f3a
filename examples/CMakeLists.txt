find_package(OpenSSL 3 QUIET COMPONENTS Crypto)
if(NOT OpenSSL_FOUND)
  message(STATUS "Rondo: leaving out examples/checksum and examples/pbkdf2, which need OpenSSL 3 (Debian: libssl-dev)")
endif()

# Beside the tests, they are built for speed of compilation. scripts/run optimises in full.
if(BUILD_TESTING)
  add_compile_options($<$<CONFIG:Release>:-O0>)
endif()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
