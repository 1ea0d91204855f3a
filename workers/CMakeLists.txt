rondo_add_module(workers)
target_link_libraries(rondo_workers PUBLIC rondo::runtime)
