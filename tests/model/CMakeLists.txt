# The checker switches stacks and abandons them, which sanitizers cannot follow. See docs/model-checking.md.
if(RONDO_SANITIZE OR CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  return()
endif()

# The queues are compiled again on the checker's atomics, so this program must not link the library.
set(queues ${PROJECT_SOURCE_DIR}/queues)
file(GLOB sources CONFIGURE_DEPENDS *_check.cpp checker/*.cpp)
add_executable(model_check ${sources}
               ${queues}/src/allocator.cpp ${queues}/src/heap_system.cpp ${queues}/src/mailbox.cpp)
set_target_properties(model_check PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_features(model_check PRIVATE cxx_std_23)
target_compile_definitions(model_check PRIVATE RONDO_ATOMICS_HEADER="checker/atomics.hpp")
target_compile_options(model_check PRIVATE -O2)
target_include_directories(model_check PRIVATE . ${queues}/include ${queues}/src
                           ${PROJECT_SOURCE_DIR}/runtime/include ${PROJECT_SOURCE_DIR}/workers/include)
target_link_libraries(model_check PRIVATE GTest::gtest_main)
gtest_discover_tests(model_check TEST_PREFIX model_check. DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120 LABELS model)
