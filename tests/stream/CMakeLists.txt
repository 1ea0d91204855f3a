rondo_add_tests(stream rondo::rondo)
