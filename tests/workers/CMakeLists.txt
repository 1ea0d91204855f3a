rondo_add_tests(workers rondo::workers)
target_compile_definitions(workers_tests PRIVATE RONDO_SANITIZED=${sanitized}
                           RONDO_TEST_SYSTEM_ALLOCATOR=$<BOOL:${RONDO_SYSTEM_ALLOCATOR}>)
