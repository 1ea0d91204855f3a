# Samples only have to compile and messages to be worded, so one build is enough.
if(NOT CMAKE_BUILD_TYPE STREQUAL "Release")
  return()
endif()

rondo_add_tests(docs rondo::runtime)

find_package(Python3 3.9 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  message(STATUS "Rondo: leaving out the check of the manual's samples, which needs Python 3")
  return()
endif()

set(modules rondo)
set(missing "")
foreach(module IN ITEMS tls http nats)
  if(TARGET rondo::${module})
    list(APPEND modules ${module})
  else()
    list(APPEND missing --without=${module})
  endif()
endforeach()

# What a program that links those modules is compiled with.
list(TRANSFORM modules PREPEND rondo::)
add_library(docs_usage INTERFACE)
target_link_libraries(docs_usage INTERFACE ${modules})
set(includes "$<REMOVE_DUPLICATES:$<TARGET_PROPERTY:docs_usage,INTERFACE_INCLUDE_DIRECTORIES>>")
set(definitions "$<TARGET_PROPERTY:docs_usage,INTERFACE_COMPILE_DEFINITIONS>")

add_test(NAME docs.samples
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_samples.py ${missing}
                 ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/samples.cpp
                 -- ${CMAKE_CXX_COMPILER} -std=c++23
                 "-I$<JOIN:${includes},;-I>" "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
         COMMAND_EXPAND_LISTS)
set_tests_properties(docs.samples PROPERTIES TIMEOUT 300 LABELS docs)
