include(rondo-tls-dependencies.cmake)
if(NOT TARGET OpenSSL::SSL)
  message(STATUS "Rondo: leaving out rondo::tls, which needs OpenSSL 3 (Debian: libssl-dev)")
  return()
endif()

rondo_add_module(tls)
target_link_libraries(rondo_tls PUBLIC rondo::rondo PRIVATE OpenSSL::SSL rondo::libuv)
install(FILES rondo-tls-dependencies.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/rondo)
