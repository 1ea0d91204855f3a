// 5 times: rondo: the function cannot be called with these arguments. Its parameters must be, in this order
// 1 time: rondo: offload_blocking's threads have no loop
#include <rondo/pool.hpp>
#include <string>

int measure(std::string text, int unit);

rondo::Promise<int> mistakes(rondo::Pool pool, rondo::LoopHandle loop, std::stop_token token) {
  int sum = co_await pool.run(measure, 1, std::string());
  sum += static_cast<int>(co_await rondo::offload([](int, std::stop_token) { return 0; }, 1));
  const rondo::Promise<int> later = pool.run(measure, token, std::string(), 1);
  co_await loop.call(measure);
  co_await rondo::offload_blocking(measure, 1.0, 2, 3);
  co_await rondo::offload_blocking([] { return rondo::resolved(); });
  co_return sum;
}
