if(NOT TARGET rondo::http)
  return()
endif()

rondo_add_tests(http rondo::http)
# Sessions are also tested in process, without a socket.
target_include_directories(http_tests PRIVATE ${PROJECT_SOURCE_DIR}/http/src)

foreach(example IN ITEMS hello_server kv_service)
  if(TARGET ${example})
    add_test(NAME example.${example}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/examples_test.sh ${example} $<TARGET_FILE:${example}>)
    set_tests_properties(example.${example} PROPERTIES TIMEOUT 120 LABELS examples SKIP_RETURN_CODE ${skip_code})
  endif()
endforeach()
