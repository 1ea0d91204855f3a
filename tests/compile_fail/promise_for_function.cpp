// 1 time: rondo: with_timeout takes a function, not a promise
// 1 time: rondo: the function of with_timeout must take a std::stop_token
#include <rondo/cancellation.hpp>

rondo::Promise<int> fetch();

rondo::Promise<int> mistake() { co_return co_await rondo::with_timeout(std::chrono::seconds(1), fetch()); }

rondo::Promise<int> no_token() {
  co_return co_await rondo::with_timeout(std::chrono::seconds(1), [] { return fetch(); });
}
