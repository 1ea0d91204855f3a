rondo_add_tests(runtime rondo::rondo)
