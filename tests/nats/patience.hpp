// The silence_limit of the responders, and of the tests that are not about silence.
#pragma once

#include <chrono>

namespace rondo::testing {

// Enough for a loaded machine, yet below a call's timeout: Linux can leave a connection to a dying server half open,
// and only this limit ends that attempt to reconnect.
inline constexpr std::chrono::seconds patience{20};

}  // namespace rondo::testing
