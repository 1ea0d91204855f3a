// Rondo's own threads. Unlike std::thread they have a name and a stack of a known size, and mind a fork.
#pragma once

#include <pthread.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <rondo/detail/callback.hpp>
#include <string>
#include <utility>

namespace rondo::detail {

// Higher in the child of each fork than in its parent.
std::uint32_t fork_generation() noexcept;

// Destroying or overwriting one that has not been joined detaches it.
class Thread {
 public:
  Thread() = default;
  Thread(Thread&& other) noexcept { *this = std::move(other); }
  Thread& operator=(Thread&& other) noexcept;
  ~Thread() { detach(); }

  // False in a forked child, which has none of its parent's other threads.
  [[nodiscard]] bool joinable() const noexcept { return generation_ == fork_generation(); }
  // Spins for up to `spin` first, which takes less time than to sleep and wake if the thread is about to exit.
  // It does nothing unless joinable(), and throws resource_deadlock_would_occur on the thread itself.
  void join(std::chrono::nanoseconds spin = {});
  void detach() noexcept;

 private:
  friend Thread start_thread(const std::string& name, Task body, std::size_t stack_size);

  pthread_t id_{};
  std::uint32_t generation_ = 0;  // none
};

// Debuggers and `top` show it as `name`. Throws an Error that names it if the system refuses.
Thread start_thread(const std::string& name, Task body, std::size_t stack_size = 0);

}  // namespace rondo::detail
