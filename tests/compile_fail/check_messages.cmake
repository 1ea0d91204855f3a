# Compiles SOURCE once, for many mistakes. A line "// N times: TEXT" in it says that N of the compiler's errors hold
# TEXT, and there may be no other errors: a user should get one readable message for one mistake.
# With a line "// Other errors may follow.", only the first error has to be such a message.
list(TRANSFORM INCLUDES PREPEND -I)
execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C ${COMPILER} -std=c++23 -fsyntax-only ${INCLUDES} ${SOURCE}
                ERROR_VARIABLE output)
string(REGEX REPLACE "[][;]" "," output "${output}") # these would split CMake's lists
string(REGEX MATCHALL "error: [^\n]*" errors "${output}")

file(STRINGS ${SOURCE} lenient REGEX "^// Other errors may follow")
if(NOT errors MATCHES "^[^;]*rondo: ")
  message(FATAL_ERROR "${output}\nThe first error is not one of Rondo's messages")
endif()

file(STRINGS ${SOURCE} expectations REGEX "^// [0-9]+ times?: ")
if(NOT expectations)
  message(FATAL_ERROR "${SOURCE} lists no message")
endif()
foreach(expectation IN LISTS expectations)
  string(REGEX MATCH "^// ([0-9]+) times?: (.*)" _ "${expectation}")
  set(expected ${CMAKE_MATCH_1})
  set(text "${CMAKE_MATCH_2}")
  set(matching ${errors})
  list(FILTER matching INCLUDE REGEX "${text}")
  list(FILTER errors EXCLUDE REGEX "${text}")
  list(LENGTH matching found)
  if(NOT found EQUAL expected)
    message(FATAL_ERROR "${output}\nExpected ${expected} errors with \"${text}\", and found ${found}")
  endif()
endforeach()
if(errors AND NOT lenient)
  list(JOIN errors "\n" errors)
  message(FATAL_ERROR "Unexpected errors:\n${errors}")
endif()
