# These also check the promises and coroutines as an optimiser leaves them.
set(RONDO_TEST_OPTIMISATION -O1)
rondo_add_tests(runtime rondo::rondo)
