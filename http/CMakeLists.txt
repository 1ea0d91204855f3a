find_path(RONDO_BEAST_INCLUDE_DIR boost/beast/http/basic_parser.hpp)
if(NOT RONDO_BEAST_INCLUDE_DIR)
  message(STATUS "Rondo: Boost.Beast was not found, so rondo::http is left out (Debian: libboost1.81-dev).")
  return()
endif()

rondo_add_module(http)
# Beast stays in a translation unit of its own.
set_source_files_properties(src/http1/request_reader.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(rondo_http PRIVATE src)
target_include_directories(rondo_http SYSTEM PRIVATE ${RONDO_BEAST_INCLUDE_DIR})
target_link_libraries(rondo_http PUBLIC rondo::rondo PRIVATE rondo::libuv)
