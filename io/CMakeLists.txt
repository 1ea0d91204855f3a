rondo_add_module(io)
target_link_libraries(rondo_io PUBLIC rondo::runtime PRIVATE rondo::libuv)
