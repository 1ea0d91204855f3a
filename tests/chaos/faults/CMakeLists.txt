# The linker can only redirect calls that it sees, and it does not see into shared libraries.
if(BUILD_SHARED_LIBS)
  return()
endif()

rondo_add_tests(faults rondo::rondo)
target_sources(faults_tests PRIVATE injection.cpp operations.cpp io_operations.cpp trial.cpp)
set_target_properties(faults_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
string(COMPARE EQUAL "${RONDO_SANITIZE}" thread under_tsan)
target_compile_definitions(faults_tests PRIVATE RONDO_THREAD_SANITIZER=${under_tsan})
if(TARGET rondo::http)
  target_link_libraries(faults_tests PRIVATE rondo::http)
  target_compile_definitions(faults_tests PRIVATE RONDO_TEST_HTTP)
endif()
if(TARGET rondo::nats AND RONDO_NATS_SERVER)
  target_sources(faults_tests PRIVATE nats_operations.cpp)
  set_source_files_properties(nats_operations.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(faults_tests PRIVATE rondo::nats)
  target_compile_definitions(faults_tests PRIVATE NATS_SERVER="${RONDO_NATS_SERVER}")
endif()

# The tracer allocates at every step.
add_test(NAME EveryPoint.WhileTracing COMMAND faults_tests --gtest_filter=*MemoryRunsOut/Worker:*Fails/Call)
set_tests_properties(EveryPoint.WhileTracing PROPERTIES ENVIRONMENT RONDO_TRACE=/dev/null TIMEOUT 120 LABELS faults)

# injection.cpp defines what replaces each of these.
foreach(symbol
    _ZN5rondo6detail8allocateEmm
    _Znwm
    _ZnwmSt11align_val_t
    pthread_create)
  target_link_options(faults_tests PRIVATE LINKER:--wrap=${symbol})
endforeach()
