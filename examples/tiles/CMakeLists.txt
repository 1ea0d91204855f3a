add_executable(tiles main.cpp)
target_link_libraries(tiles PRIVATE rondo::rondo)

if(BUILD_TESTING)
  add_test(NAME examples.tiles COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/test.sh $<TARGET_FILE:tiles>)
  set_tests_properties(examples.tiles PROPERTIES TIMEOUT 60 LABELS examples)
endif()
