#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <limits>
#include <rondo/nats/error.hpp>
#include <system_error>

namespace rondo::nats::detail {

// The kernel's random numbers. std::random_device can take half a millisecond in a virtual machine, and a seeded
// generator would repeat itself in a forked child.
struct SystemRandom {
  using result_type = std::uint64_t;
  static constexpr result_type min() noexcept { return 0; }
  static constexpr result_type max() noexcept { return std::numeric_limits<result_type>::max(); }

  result_type operator()() const {
    result_type number = 0;
    if (getentropy(&number, sizeof(number)) == 0) return number;
    throw Error(std::error_code(errno, std::generic_category()), "nats: getentropy");
  }
};

}  // namespace rondo::nats::detail
