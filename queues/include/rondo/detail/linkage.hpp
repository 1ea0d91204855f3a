// How what a header defines is inlined, and shared between the libraries and the program.
#pragma once

// One copy, also in a program built with -fvisibility=hidden that loads Rondo's shared libraries.
#define RONDO_SHARED [[gnu::visibility("default")]] inline constinit

// The same for each thread, reached without a call.
#define RONDO_PER_THREAD [[gnu::tls_model("initial-exec")]] RONDO_SHARED thread_local

// Only in an optimised build: elsewhere it gains nothing, and makes a sanitizer's compilation five times slower.
#ifdef __OPTIMIZE__
#define RONDO_ALWAYS_INLINE [[gnu::always_inline]]
#else
#define RONDO_ALWAYS_INLINE
#endif
