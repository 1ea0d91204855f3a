find_package(GTest REQUIRED)
include(GoogleTest)

# One program for the *_test.cpp files in the calling folder, linked to the libraries given. They are compiled a few
# at a time, so names in their anonymous namespaces must differ.
function(rondo_add_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name}_tests ${sources})
  set_target_properties(${name}_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6)
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_tests PRIVATE GTest::gtest_main ${ARGN})
  # Optimising tests costs far more time than it saves. The library keeps the build type's level.
  target_compile_options(${name}_tests PRIVATE $<$<CONFIG:Release>:${RONDO_TEST_OPTIMISATION}>)
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120 LABELS ${name})
endfunction()
set(RONDO_TEST_OPTIMISATION -O0 CACHE STRING "How far a release build optimises the tests")
# A script whose tool is missing exits with 77. In a strict build that is a failure, since no test exits with -1.
set(skip_code $<IF:$<BOOL:${RONDO_STRICT}>,-1,77>)
string(COMPARE NOTEQUAL "${RONDO_SANITIZE}" "" sanitized)

set(RONDO_TEST_FOLDERS "" CACHE STRING "The folders of tests/ to build, or none for all")
file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  cmake_path(GET folder FILENAME name)
  if(NOT RONDO_TEST_FOLDERS OR name IN_LIST RONDO_TEST_FOLDERS)
    add_subdirectory(${folder})
  endif()
endforeach()
