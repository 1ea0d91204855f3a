// What the public handles have in common: how they own their cores, and how they wait for them.
#pragma once

#include <memory>
#include <rondo/detail/resource.hpp>
#include <rondo/nats/error.hpp>
#include <rondo/promise.hpp>
#include <stop_token>

namespace rondo::nats::detail {

// Follows `event`, and holds the loop, until `token` is stopped.
Promise<void> wait_until(const Promise<void>& event, const char* operation, const std::stop_token& token);

// Shares `owned` among handles. The last one calls Release on the thread of `owner`, wherever it is destroyed.
template <auto Release, class T>
std::shared_ptr<T> share(Ref<T> owned, LoopId owner) {
  return {owned.detach(), [owner](T* last) { release_on_owner(owner, Ref<T>::adopt(last), Release); }};
}

template <class T>
void just_drop(Ref<T> /*last*/) noexcept {}

}  // namespace rondo::nats::detail
