rondo_add_module(runtime)
target_link_libraries(rondo_runtime PUBLIC rondo::queues PRIVATE rondo::libuv)
