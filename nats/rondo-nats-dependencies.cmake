# What a program that links rondo::nats needs. Both the build and the installed package include this.
find_library(RONDO_LIBNATS_LIBRARY nats)
find_path(RONDO_LIBNATS_INCLUDE_DIR nats/nats.h)
# Not through msgpack's own CMake package, which asks for Boost.
find_path(RONDO_MSGPACK_INCLUDE_DIR msgpack.hpp)

if(RONDO_LIBNATS_LIBRARY AND RONDO_LIBNATS_INCLUDE_DIR AND RONDO_MSGPACK_INCLUDE_DIR AND NOT TARGET rondo::libnats)
  add_library(rondo::libnats UNKNOWN IMPORTED GLOBAL)
  set_target_properties(rondo::libnats PROPERTIES
    IMPORTED_LOCATION "${RONDO_LIBNATS_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${RONDO_LIBNATS_INCLUDE_DIR}")
  add_library(rondo::msgpack INTERFACE IMPORTED GLOBAL)
  set_target_properties(rondo::msgpack PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${RONDO_MSGPACK_INCLUDE_DIR}"
    INTERFACE_COMPILE_DEFINITIONS MSGPACK_NO_BOOST)
endif()
