# These few also check promises, coroutines and ports as an optimiser leaves them.
set(RONDO_TEST_OPTIMISATION -O2)
# The system allocator is there so that every block goes through it.
if(NOT RONDO_SYSTEM_ALLOCATOR)
  rondo_add_tests(allocations rondo::rondo)
  target_sources(allocations_tests PRIVATE ${PROJECT_SOURCE_DIR}/bench/count_allocations.cpp)
endif()
