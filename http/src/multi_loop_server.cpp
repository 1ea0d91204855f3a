// One server on several loops. Each loop runs a shard with a listening socket of its own; the server, on the caller's
// loop, hears of their failures and closes them.
//
// Closing: every shard closes; then the server's own workers may run dry, until the grace is over; then it concludes.
// No worker ends before all shards have closed, because their handlers may call each other's loops.
#include <rondo/combinators.hpp>
#include <rondo/detail/io_results.hpp>
#include <rondo/worker.hpp>

#include "server.hpp"

namespace rondo {
namespace detail {

// The server fills it in, and from then on only the shard's loop touches it.
struct Shard {
  http::Options options;
  net::Binding binding;
  HttpHandlerFactory factory;
  std::shared_ptr<ConnectionCounts> counts;
  Callback<void(const std::exception_ptr&)> report;
  Task report_loop_end;  // empty on the server's own workers, whose exit says more
  Site site;
  std::optional<net::Server> server;
  ServerCore* listener = nullptr;  // the server's
  bool is_closed = false;          // without memory, that news may come before the call that opens it
};

}  // namespace detail

template <>
inline constexpr bool enable_sendable<detail::Shard> = true;

namespace detail {
namespace {

class ShardListener final : public HttpListener {
 public:
  explicit ShardListener(Shard& shard)
      : HttpListener(std::move(shard.binding), shard.counts), report_loop_end_(std::move(shard.report_loop_end)) {}

 private:
  void on_loop_end() noexcept override {
    if (report_loop_end_) report_loop_end_();
  }

  Task report_loop_end_;
};

void open_shard(const std::shared_ptr<Shard>& shard) {
  if (shard->is_closed) return;
  const auto listener = make_ref<ShardListener>(*shard);
  // On the heap before the call, because the handler may refer to the arguments inside it.
  auto made = std::make_unique<std::pair<HttpHandlerFactory, HttpHandler>>(std::move(shard->factory), HttpHandler());
  made->second = made->first();
  auto handler = [made = std::move(made)](const http::Request& request, std::optional<http::Response>& response) {
    return made->second(request, response);
  };
  shard->server = listener->serve(shard->options, std::move(handler), shard->site);
  shard->listener = listener.get();
  shard->server->on_error(std::move(shard->report));
}

Promise<void> close_shard(const std::shared_ptr<Shard>& shard, std::chrono::nanoseconds grace) {
  return shard->server ? shard->server->close(grace) : resolved();
}

// The listener keeps the loop running until the server closes the port.
void host_shard(Port<int, int>& parent) {
  parent.on_message([](int) {});
}

class MultiLoopServer final : public ServerCore {
 public:
  MultiLoopServer(net::Address address, std::vector<LoopHandle> loops)
      : ServerCore(std::move(address)), loops_(std::move(loops)) {}

  [[nodiscard]] std::string_view kind() const noexcept override { return "HTTP server"; }

  void start_workers(std::size_t count, Site site) {
    for (std::size_t index = 0; index < count; ++index) {
      const WorkerOptions options{.name = "http " + std::to_string(index), .loop = {.stall_limit = usual_stall_limit}};
      const auto& worker = workers_.emplace_back(start_worker<int, int>(options, {host_shard, site}));
      loops_.push_back(worker.handle());
    }
    has_failed_.resize(count);
    for (std::size_t index = 0; index < count; ++index) {
      workers_[index].on_error([self = Ref(*this), index](const std::exception_ptr& failure) {
        self->has_failed_[index] = true;
        self->raise(failure);
      });
      workers_[index].on_exit([self = Ref(*this), index](int code) { self->on_worker_exit(index, code); });
    }
  }

  void open_shards(const http::Options& options, std::vector<net::Binding> bindings,
                   std::vector<HttpHandlerFactory> factories) {
    const auto counts = std::make_shared<ConnectionCounts>();
    // Only the server's loop follows this pointer. Any thread may drop it, as a Server is destroyed on its own loop.
    const auto home = std::make_shared<const Home>(Home{net::Server(*this), this});
    const auto report = [home, loop = this_loop()](const std::exception_ptr& failure) {
      post_surely(loop, [home, failure] { home->server->report(failure); });
    };
    for (std::size_t index = 0; index < loops_.size(); ++index) {
      const auto& shard = shards_.emplace_back(std::make_shared<Shard>(Shard{options,
                                                                             std::move(bindings[index]),
                                                                             std::move(factories[index]),
                                                                             counts,
                                                                             report,
                                                                             {},
                                                                             site(),
                                                                             {},
                                                                             nullptr,
                                                                             false}));
      if (workers_.empty()) {
        shard->report_loop_end = [home, index, loop = this_loop()] {
          post_surely(loop, [home, index] { home->server->on_given_loop_end(index); });
        };
      }
      loops_[index].call(open_shard, shard).catch_error([self = Ref(*this)](const std::exception_ptr& failure) {
        self->on_failure_to_open(failure);
      });
    }
  }

  void abandon_start() noexcept {
    finish();
    workers_.clear();
  }

  void change_ref(bool has_ref) override {
    set_ref(has_ref);
    for (const auto& worker : workers_) has_ref ? worker.ref() : worker.unref();
  }

 private:
  struct Home {
    net::Server handle;
    MultiLoopServer* server;
  };

  // Unlike a handler's failure, this costs the server a loop, so it must not go unheard.
  void raise(const std::exception_ptr& failure) {
    if (error_listeners.listener_count() != 0) return report(failure);
    current_loop->report_uncaught(failure, "a loop of http::serve_each failed");
  }

  void on_failure_to_open(const std::exception_ptr& failure) {
    if (std::exchange(failed_to_open_, true)) return;
    raise(failure);
    close({});
  }

  [[nodiscard]] bool is_serving() const noexcept { return is_open() && !is_closing(); }

  static std::exception_ptr loss_of(std::size_t index, LazyText how) noexcept {
    return make_failure(errc::worker_exited, [&] {
      return "http::serve_each: loop " + std::to_string(index) + how.text() +
             " while it was serving; to end a server, close it";
    });
  }

  void on_worker_exit(std::size_t index, int code) {
    if (is_serving() && !has_failed_[index]) {
      raise(loss_of(index, [code] { return " ended with code " + std::to_string(code); }));
    }
    if (++loops_ended_ != loops_.size() || !is_open()) return;
    shards_closed_ ? conclude() : close({});
  }

  // Not raised: whoever runs that loop hears how it ended.
  void on_given_loop_end(std::size_t index) {
    if (!is_serving()) return;
    report(loss_of(index, " ended"));
    if (++loops_ended_ == loops_.size()) close({});
  }

  void wind_down(std::chrono::nanoseconds grace) noexcept override {
    using Outcomes = std::vector<Result<void>>;
    const auto close_shards = [&] {
      std::vector<Promise<void>> closing;
      closing.reserve(shards_.size());
      for (std::size_t index = 0; index < shards_.size(); ++index) {
        closing.push_back(marked_handled(loops_[index].call(close_shard, shards_[index], grace)));
      }
      return PromiseAccess::unwrap(all_settled(std::move(closing)), "Server::close");
    };
    or_give_no_grace([&] {
      start_and_react<Outcomes>(close_shards, [self = Ref(*this)](State<Outcomes>& state) {
        self->or_give_no_grace([&] { self->release_workers(state.take_result().value()); });
      });
    });
  }

  // Finishing closes the shards, and needs no memory.
  void or_give_no_grace(auto step) noexcept {
    try {
      step();
    } catch (const std::bad_alloc&) {
      defer_to_close_phase([self = Ref(*this), failure = std::current_exception()] { self->report(failure); }, site());
      terminate_workers();
      conclude();
    }
  }

  void release_workers(const std::vector<Result<void>>& closings) {
    // Any other failure means that the shard's loop has ended.
    for (const Result<void>& closing : closings) {
      if (!closing && is_bad_alloc(closing.error())) throw std::bad_alloc();
    }
    const bool was_closed = std::exchange(shards_closed_, true);
    if (loops_ended_ >= workers_.size()) {
      if (!was_closed) conclude();
      return;
    }
    for (const auto& worker : workers_) worker.close();
    grace_.when_over([this] { terminate_workers(); });
  }

  void terminate_workers() noexcept {
    for (const auto& worker : workers_) link_of(worker.handle())->terminate();
  }

  void on_finish() noexcept override {
    ServerCore::on_finish();
    workers_.clear();
    for (std::size_t index = 0; index < shards_.size(); ++index) {
      // If this loop is ending, the others may not be.
      post_surely(loops_[index], [shard = std::move(shards_[index])] {
        shard->is_closed = true;
        if (shard->listener != nullptr) shard->listener->close({});
      });
    }
    shards_.clear();
  }

  void on_loop_end() noexcept override {}

  std::vector<LoopHandle> loops_;
  std::vector<std::shared_ptr<Shard>> shards_;
  std::vector<Worker<int, int>> workers_;
  std::vector<bool> has_failed_;  // by worker
  std::size_t loops_ended_ = 0;
  bool failed_to_open_ = false;
  bool shards_closed_ = false;
};

}  // namespace

net::Server start_multi_loop_server(const http::Options& options, const HttpLoops& loops,
                                    std::vector<HttpHandlerFactory> factories) {
  require_loop("http::serve_each");
  std::vector<net::Binding> bindings = bind_for_http(options, factories.size());
  const auto server = make_ref<MultiLoopServer>(bindings.front().address(), loops.given);
  try {
    if (loops.given.empty()) server->start_workers(loops.count, loops.site);
    server->open(loops.site);
    server->open_shards(options, std::move(bindings), std::move(factories));
  } catch (...) {
    server->abandon_start();
    throw;
  }
  return net::Server(*server);
}

}  // namespace detail
}  // namespace rondo
