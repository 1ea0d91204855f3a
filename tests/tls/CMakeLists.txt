if(NOT TARGET rondo::tls)
  return()
endif()
find_program(RONDO_OPENSSL openssl)
if(NOT RONDO_OPENSSL AND NOT RONDO_STRICT)
  message(STATUS "Rondo: leaving out the TLS tests, which need the openssl command")
  return()
endif()

rondo_add_tests(tls rondo::tls)
# The script's last file stands for them all.
add_custom_command(OUTPUT certificates/damaged.pem
                   COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-certificates certificates DEPENDS make-certificates)
target_sources(tls_tests PRIVATE certificates/damaged.pem)
target_compile_definitions(tls_tests PRIVATE RONDO_CERTIFICATES="${CMAKE_CURRENT_BINARY_DIR}/certificates"
                                             RONDO_NODE_PEER="${CMAKE_CURRENT_SOURCE_DIR}/peer.cjs")
