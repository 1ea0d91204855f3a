rondo_add_module(queues src/allocator.cpp src/atomic.cpp src/mail_lane.cpp src/mailbox.cpp)
target_link_libraries(rondo_queues PUBLIC Threads::Threads)

if(RONDO_SYSTEM_ALLOCATOR)
  target_sources(rondo_queues PRIVATE src/heap_system.cpp)
else()
  target_sources(rondo_queues PRIVATE src/heap_mimalloc.cpp)
  # In this order, for libstdc++'s operator new, which calls mimalloc's malloc. The one in Debian's mimalloc aborts
  # where it should throw.
  target_link_libraries(rondo_queues PRIVATE stdc++ mimalloc)

  # mimalloc 3.2 renamed a thread's heap, and its version number does not tell.
  include(CheckCXXSymbolExists)
  set(CMAKE_REQUIRED_LIBRARIES mimalloc)
  check_cxx_symbol_exists(mi_theap_get_default mimalloc.h RONDO_MIMALLOC_HAS_THEAP)
  target_compile_definitions(rondo_queues PRIVATE $<$<BOOL:${RONDO_MIMALLOC_HAS_THEAP}>:RONDO_MIMALLOC_HAS_THEAP>)
endif()

if(RONDO_SANITIZE MATCHES "thread" OR CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  set(is_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
  target_sources(rondo_queues INTERFACE "$<BUILD_INTERFACE:$<${is_program}:${PROJECT_SOURCE_DIR}/cmake/tsan_support.cpp>>")
endif()
