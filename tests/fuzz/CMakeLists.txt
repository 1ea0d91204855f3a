if(NOT TARGET rondo::http)
  return()
endif()

set(harness conversation.cpp handler.cpp transcript.cpp)
set(http_sources ${PROJECT_SOURCE_DIR}/http/src)

rondo_add_tests(fuzz rondo::http)
target_sources(fuzz_tests PRIVATE ${harness})
target_include_directories(fuzz_tests PRIVATE ${http_sources})
target_compile_definitions(fuzz_tests PRIVATE RONDO_CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/corpus")

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR NOT RONDO_SANITIZE MATCHES "address")
  return()
endif()

# It has its own copy of the session and the parser, optimised and with the coverage that guides it.
set(session message/exchange.cpp message/response.cpp
            http1/reply_head.cpp http1/request_reader.cpp http1/session_replies.cpp http1/session_requests.cpp)
list(TRANSFORM session PREPEND ${http_sources}/)
add_executable(http_fuzzer EXCLUDE_FROM_ALL http_fuzzer.cpp ${harness} ${session})
set_target_properties(http_fuzzer PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(http_fuzzer PRIVATE $<TARGET_PROPERTY:rondo_http,INCLUDE_DIRECTORIES>  ${http_sources})
target_compile_options(http_fuzzer PRIVATE -O1 -fsanitize=fuzzer)
target_link_options(http_fuzzer PRIVATE -fsanitize=fuzzer)
target_link_libraries(http_fuzzer PRIVATE rondo::rondo)
