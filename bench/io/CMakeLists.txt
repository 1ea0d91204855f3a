# The programs that bench/io/compare runs.
foreach(name IN ITEMS lines read_files spawn)
  add_executable(io_${name} ${name}.cpp)
  target_link_libraries(io_${name} PRIVATE rondo::rondo)
endforeach()

add_executable(io_lines_floor lines_floor.cpp)
target_compile_features(io_lines_floor PRIVATE cxx_std_23)
if(TARGET mimalloc)
  target_link_libraries(io_lines_floor PRIVATE -Wl,--no-as-needed mimalloc)
endif()

find_package(OpenSSL 3 QUIET COMPONENTS SSL)
if(TARGET rondo::tls)
  add_executable(io_echo echo.cpp)
  target_link_libraries(io_echo PRIVATE rondo::tls)
endif()

# With each allocator, as for the other peers.
if(asio_headers AND OpenSSL_FOUND)
  add_library(io_echo_asio_objects OBJECT echo_asio.cpp)
  target_compile_features(io_echo_asio_objects PRIVATE cxx_std_23)
  target_include_directories(io_echo_asio_objects SYSTEM PRIVATE ${asio_headers})
  target_link_libraries(io_echo_asio_objects PUBLIC Threads::Threads OpenSSL::SSL)
  add_executable(io_echo_asio)
  target_link_libraries(io_echo_asio PRIVATE io_echo_asio_objects)
  if(TARGET mimalloc)
    add_executable(io_echo_asio_mimalloc)
    target_link_libraries(io_echo_asio_mimalloc PRIVATE io_echo_asio_objects -Wl,--no-as-needed mimalloc)
  endif()
endif()

if(TARGET rondo::http)
  add_executable(io_http http.cpp)
  target_link_libraries(io_http PRIVATE rondo::http)

  enable_language(C)
  add_executable(io_http_floor http_floor.c)
  target_link_libraries(io_http_floor PRIVATE rondo::libuv)

  if(NOT TARGET kv_service)
    add_subdirectory(../../examples/kv_service kv_service)
  endif()
endif()
