rondo_add_tests(perf rondo::rondo)
target_include_directories(perf_tests PRIVATE ${PROJECT_SOURCE_DIR}/perf/src)
target_compile_options(perf_tests PRIVATE -g1) # for the lines in stall reports

# Tracing and the watchdog's manners belong to a whole process, so scripts watch a program from outside.
add_executable(perf_subject subject.cpp)
target_link_libraries(perf_subject PRIVATE rondo::rondo)
target_compile_options(perf_subject PRIVATE -O0)

find_package(Python3 3.9 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  message(STATUS "Rondo: leaving out the tests of tracing, which need Python 3")
  return()
endif()
foreach(script trace page process)
  add_test(NAME perf.${script} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${script}_test.py)
  set_tests_properties(perf.${script} PROPERTIES
    ENVIRONMENT SUBJECT=$<TARGET_FILE:perf_subject> LABELS perf TIMEOUT 120 SKIP_RETURN_CODE ${skip_code})
endforeach()

if(TARGET rondo_study)
  add_test(NAME perf.studies_run_and_draw
           COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/perf/studies/run
                   --program $<TARGET_FILE:rondo_study> --effort 0.005 --out plots)
endif()
