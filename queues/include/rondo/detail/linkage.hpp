// For variables that a header defines, and that the libraries and the program must share.
#pragma once

// One copy, also in a program built with -fvisibility=hidden that loads Rondo's shared libraries.
#define RONDO_SHARED [[gnu::visibility("default")]] inline constinit

// The same for each thread, reached without a call.
#define RONDO_PER_THREAD [[gnu::tls_model("initial-exec")]] RONDO_SHARED thread_local
