if(sanitized)
  return()
endif()

# Each NAME.cpp must fail to compile, with the messages that it lists; see check_messages.cmake.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_test(NAME CompileFail.${name}
           COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER} -DSOURCE=${source}
                   "-DINCLUDES=$<TARGET_PROPERTY:rondo_workers,INCLUDE_DIRECTORIES>"
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/check_messages.cmake)
  set_tests_properties(CompileFail.${name} PROPERTIES TIMEOUT 120 LABELS compile_fail)
endforeach()
