rondo_add_tests(net rondo::rondo)
set_target_properties(net_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
# The linker can only redirect calls that it sees, and it does not see into shared libraries.
if(BUILD_SHARED_LIBS)
  set_source_files_properties(system_calls_test.cpp PROPERTIES HEADER_FILE_ONLY ON)
else()
  target_link_options(net_tests PRIVATE LINKER:--wrap=accept4,--wrap=connect,--wrap=sendto)
endif()
