// The benchmark workloads on standalone Asio: one io_context per thread, concurrency hint 1.
// clang-format off: Asio 1.22 uses <utility> without including it
#include <utility>
#include <asio.hpp>
// clang-format on
#include <array>
#include <deque>
#include <memory>
#include <thread>

#include "../measure.hpp"

using namespace std::chrono_literals;

namespace {

struct Loop {  // has I/O to watch, as a server's loop does
  asio::io_context io{1};
  asio::ip::tcp::acceptor listener{io, {asio::ip::address_v4::loopback(), 0}};
  Loop() {
    listener.async_wait(asio::socket_base::wait_read, [](auto) {});
  }
};

struct Tick {
  Loop* loop;
  long left;
  void operator()() { --left ? asio::defer(loop->io, *this) : loop->io.stop(); }
};

void chain(long n) {
  Loop loop;
  asio::post(loop.io, Tick{&loop, n});
  loop.io.run();
}

// Without a socket Asio has no reactor to poll between handlers: its nearest match for a tick.
struct NoCargo {};

template <class Cargo>
struct BareTick {
  asio::io_context* io;
  long left;
  [[no_unique_address]] Cargo cargo;
  void operator()() {
    if (--left) asio::defer(*io, std::move(*this));
  }
};

template <class Cargo>
void bare_chain(long n, Cargo cargo) {
  asio::io_context io{ASIO_CONCURRENCY_HINT_UNSAFE};
  asio::post(io, BareTick<Cargo>{&io, n, std::move(cargo)});
  io.run();
}

asio::awaitable<long> next(long x) { co_return x + 1; }
asio::awaitable<void> count_to(long n) {
  for (long x = 0; x < n;) x = co_await next(x);
}

void await(long n) {
  asio::io_context io{1};
  asio::co_spawn(io, count_to(n), asio::detached);
  io.run();
}

asio::awaitable<void> sleep_often(long n, std::chrono::microseconds length) {
  asio::steady_timer timer(co_await asio::this_coro::executor);
  for (long i = 0; i < n; ++i) {
    timer.expires_after(length);
    co_await timer.async_wait(asio::use_awaitable);
  }
}

template <long Microseconds>
void sleeps(long n) {
  asio::io_context io(1);
  asio::co_spawn(io, sleep_often(n, std::chrono::microseconds(Microseconds)), asio::detached);
  io.run();
}

void timers(long n, bool cancel) {
  asio::io_context io{1};
  std::deque<asio::steady_timer> all;
  for (long i = 0; i < n; ++i)
    all.emplace_back(io, 1ms * (cancel ? 1000 + i * 7919 % 60000 : 1 + i % 4)).async_wait([](auto) {});
  if (cancel)
    for (auto& timer : all) timer.cancel();
  io.run();
}

void bounce(long in_flight, long n, bool spin = false) {
  Loop main, worker;
  long sent = 0, back = 0;
  auto send = [&](auto& self) -> void {
    ++sent;
    asio::post(worker.io, [&] {
      asio::post(main.io, [&] {
        if (++back == n)
          main.io.stop(), worker.io.stop();
        else if (sent < n)
          self(self);
      });
    });
  };
  auto drive = [spin](asio::io_context& io) {
    while (!io.stopped()) spin ? io.poll() : io.run();
  };
  std::jthread thread([&] { drive(worker.io); });
  while (sent < std::min(in_flight, n)) send(send);
  drive(main.io);
}

void gather(long senders, long n) {
  Loop main;
  long left = n / senders * senders;
  std::vector<std::jthread> threads;
  threads.reserve(senders);
  for (long s = 0; s < senders; ++s)
    threads.emplace_back([&] {
      for (long i = 0; i < n / senders; ++i)
        asio::post(main.io, [&] {
          if (!--left) main.io.stop();
        });
    });
  main.io.run();
}

void spawn(long n) {
  while (n--)
    std::jthread([] {
      asio::io_context io{1};
      asio::steady_timer reactor{io};
      io.run();
    });
}

}  // namespace

int main(int argc, char** argv) {
  return bench::measure(argc, argv,
                        {
                            {"tick", 20'000'000, [](long n) { bare_chain(n, NoCargo{}); }},
                            {"tick_large", 5'000'000, [](long n) { bare_chain(n, std::array<char, 240>{}); }},
                            {"tick_move_only", 10'000'000, [](long n) { bare_chain(n, std::make_unique<int>()); }},
                            {"turn", 2'000'000, chain},
                            {"await", 10'000'000, await},
                            {"timer_cancel", 1'000'000, [](long n) { timers(n, true); }},
                            {"timer_fire", 1'000'000, [](long n) { timers(n, false); }},
                            {"sleep_1ms", 200, sleeps<1000>},
                            {"sleep_50us", 2000, sleeps<50>},
                            {"pingpong", 20'000, [](long n) { bounce(1, n); }},
                            {"pingpong_busy", 100'000, [](long n) { bounce(1, n, true); }},  // burns both cores
                            {"offload", 2'000'000, [](long n) { bounce(256, n); }},
                            {"stream", 4'000'000, [](long n) { gather(1, n); }},
                            {"fanin", 4'000'000, [](long n) { gather(4, n); }},
                            {"stream_closures", 4'000'000, [](long n) { gather(1, n); }},
                            {"spawn", 2'000, spawn},
                        });
}
