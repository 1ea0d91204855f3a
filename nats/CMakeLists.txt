include(rondo-nats-dependencies.cmake)
if(NOT TARGET rondo::libnats)
  message(STATUS "Rondo: leaving out rondo::nats, which needs libnats, OpenSSL and msgpack-cxx")
  return()
endif()

rondo_add_module(nats)
target_link_libraries(rondo_nats PUBLIC rondo::workers rondo::msgpack PRIVATE rondo::libnats)
install(FILES rondo-nats-dependencies.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/rondo)

# For the tests, the example and the benchmark.
find_program(RONDO_NATS_SERVER nats-server PATH_SUFFIXES sbin)
