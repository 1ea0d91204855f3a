if(NOT TARGET rondo::nats)
  return()
endif()
if(NOT RONDO_NATS_SERVER)
  message(STATUS "Rondo: leaving out the tests of rondo::nats, which need nats-server")
  return()
endif()

add_executable(nats_responder responder.cpp)
target_link_libraries(nats_responder PRIVATE rondo::nats rondo::io)
target_compile_options(nats_responder PRIVATE -O0)

rondo_add_tests(nats rondo::nats rondo::io rondo::libnats)
add_dependencies(nats_tests nats_responder)
target_compile_definitions(nats_tests PRIVATE NATS_SERVER="${RONDO_NATS_SERVER}"
                                              NATS_RESPONDER="$<TARGET_FILE:nats_responder>")
target_include_directories(nats_tests PRIVATE ${PROJECT_SOURCE_DIR}/nats/src)

if(sanitized)
  return()
endif()
add_test(NAME CompileFail.nats_borrowing_types
         COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER} -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/borrowing_types.cpp
                 "-DINCLUDES=$<TARGET_PROPERTY:rondo_nats,INCLUDE_DIRECTORIES>"
                 -P ${PROJECT_SOURCE_DIR}/tests/compile_fail/check_messages.cmake)
set_tests_properties(CompileFail.nats_borrowing_types PROPERTIES TIMEOUT 120 LABELS compile_fail)
