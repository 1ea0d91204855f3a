#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "support.hpp"

namespace rondo::testing {

// Runs `body` in a forked child, which then calls exit(). Gives its wait status: 0 unless it failed, crashed or hung.
inline int status_of_child(auto body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const std::exception_ptr failure = failure_of(body);
    EXPECT_FALSE(failure) << describe(failure);
    std::exit(::testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

}  // namespace rondo::testing
