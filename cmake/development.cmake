# Flags for Rondo's own code when it is the top-level project. None of them reaches a user's targets.
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wno-sign-conversion)
if(RONDO_STRICT)
  set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
endif()

if(RONDO_SANITIZE)
  add_compile_options(-fsanitize=${RONDO_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${RONDO_SANITIZE})
  # This check opens a pipe to probe memory, so it reports false errors in the tests that use up all descriptors.
  add_compile_options(-fno-sanitize=vptr)
  # g++ warns of every fence under ThreadSanitizer, which ignores them. tests/model checks them instead.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  # Instrumented and optimised, Boost's code sets this one off falsely.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endif()
