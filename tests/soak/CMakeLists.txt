if(NOT TARGET rondo::http)
  return()
endif()

add_executable(rondo_soak main.cpp http_load.cpp levels.cpp loads.cpp)
set_target_properties(rondo_soak PROPERTIES UNITY_BUILD ON)
# In a unity build, g++ takes each source for a header, and warns of its coroutines' frames.
target_compile_options(rondo_soak PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
target_include_directories(rondo_soak PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(rondo_soak PRIVATE rondo::http)

# Sanitizers are slow, and hold on to freed memory. They look for leaks themselves.
if(sanitized OR NOT CMAKE_BUILD_TYPE STREQUAL "Release")
  set(light --light)
endif()
add_test(NAME Soak.Quick COMMAND rondo_soak 2s ${light})
set_tests_properties(Soak.Quick PROPERTIES TIMEOUT 120 LABELS soak)
