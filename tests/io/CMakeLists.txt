rondo_add_tests(io rondo::rondo)
target_compile_definitions(io_tests PRIVATE RONDO_SANITIZED=${sanitized})
