# What a program that links rondo::nats needs. Both the build and the installed package include this.
find_library(RONDO_LIBNATS_LIBRARY nats)
find_path(RONDO_LIBNATS_INCLUDE_DIR nats/nats.h)
# Not through msgpack's own CMake package, which asks for Boost.
find_path(RONDO_MSGPACK_INCLUDE_DIR msgpack.hpp)
# The one that libnats uses, for a timeout on its handshakes.
find_package(OpenSSL QUIET COMPONENTS SSL GLOBAL)

if(OpenSSL_FOUND AND RONDO_LIBNATS_LIBRARY AND RONDO_LIBNATS_INCLUDE_DIR AND RONDO_MSGPACK_INCLUDE_DIR
   AND NOT TARGET rondo::libnats)
  add_library(rondo::libnats UNKNOWN IMPORTED GLOBAL)
  set_target_properties(rondo::libnats PROPERTIES
    IMPORTED_LOCATION "${RONDO_LIBNATS_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${RONDO_LIBNATS_INCLUDE_DIR}"
    INTERFACE_LINK_LIBRARIES OpenSSL::SSL)
  add_library(rondo::msgpack INTERFACE IMPORTED GLOBAL)
  set_target_properties(rondo::msgpack PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${RONDO_MSGPACK_INCLUDE_DIR}"
    INTERFACE_COMPILE_DEFINITIONS MSGPACK_NO_BOOST)
endif()
