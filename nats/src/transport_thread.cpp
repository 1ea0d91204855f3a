// The transport's thread: sessions, and the execution of commands.
#include <poll.h>

#include <format>

#include "failures.hpp"
#include "libnats_options.hpp"
#include "random.hpp"
#include "transport.hpp"

namespace rondo::nats::detail {
namespace {

constexpr unsigned most_refusals = 2;
// Between two writes, so that reading and urgent messages get their turn.
constexpr std::size_t most_bytes_in_write = 64 << 10;

}  // namespace

void Transport::run() noexcept {
  or_fail([this] {
    ServerList servers(options);
    connect(servers);
    for (Event event = Event::connected; session_.load() != 0; event = Event::reconnected) {
      ++session_count_;
      post_event(event);
      if (serve_session()) return;
      session_.store(0);
      post_event(Event::lost, server_.cause_of_loss());
      servers.note_announcements(server_.get());
      close_session();
      reconnect(servers);
    }
  });
  close_session();
  // All of these may own subscriptions, which own this. No command is added any more.
  subscriptions_.clear();
  batch_.clear();
  commands_.clear();
  nats_ReleaseThreadMemory();
  post_end();
}

void Transport::connect(ServerList& servers) {
  std::exception_ptr failure;
  for (std::size_t left = servers.size(); left != 0; --left) {
    if (is_finishing_.load()) return;
    const std::exception_ptr latest = open_session(servers, servers.next());
    if (!latest) return;
    // A refusal says more than a server that is down.
    if (!failure || error_code_of(failure) == errc::disconnected) failure = latest;
  }
  std::rethrow_exception(failure);
}

void Transport::reconnect(ServerList& servers) {
  // The other servers are tried at once, and the one that was lost after the pause.
  for (std::size_t tried = 1; !is_finishing_.load(); ++tried) {
    if (tried % servers.size() == 0) {
      const auto wait = options.reconnect_wait;
      pause(wait + std::chrono::milliseconds(SystemRandom()() % (wait.count() / 2 + 1)));
    }
    execute_commands();
    if (is_finishing_.load()) return;
    KnownServer& server = servers.next();
    const std::exception_ptr failure = open_session(servers, server);
    if (!failure) return;
    const std::error_code code = error_code_of(failure);
    server.refusals = code == std::errc::permission_denied ? server.refusals + 1 : 0;
    if (server.refusals == most_refusals) {
      throw Error(code, std::format("nats: the server closed the connection for good ({})", describe(failure)));
    }
    // That a server cannot be reached is no news after a loss. Any other cause is reported, once.
    const std::string text = describe(failure);
    if (!server_.was_unreachable() && std::exchange(server.last_reported, text) != text)
      post_event(Event::error, failure);
  }
}

// Executes commands meanwhile, so that a service can drain.
void Transport::pause(std::chrono::milliseconds length) {
  const auto end = std::chrono::steady_clock::now() + length;
  for (auto left = length; left.count() > 0 && !is_finishing_.load();
       left = std::chrono::ceil<std::chrono::milliseconds>(end - std::chrono::steady_clock::now())) {
    execute_commands();
    pollfd polled{wakeup_.descriptor(), POLLIN, 0};
    ::poll(&polled, 1, static_cast<int>(left.count()));
    wakeup_.clear();
  }
}

// Gives the failure, if there is one.
std::exception_ptr Transport::open_session(ServerList& servers, KnownServer& server) try {
  if (!server.libnats_options) {
    LibnatsOptions made = to_libnats(options, server, login_);
    server_.set_callbacks(made.get());
    server.libnats_options = std::move(made);
  }
  server_.open(server.libnats_options.get(), server.url.port);
  if (server_.uses_tls()) servers.note_tls();
  window_ = SendWindow(options.silence_limit / 4);
  max_payload_.store(natsConnection_GetMaxPayload(server_.get()));
  session_.store(session_count_ + 1);
  for (const auto& subscription : subscriptions_) subscription->start(server_.get(), session_.load());
  // An account's own max_payload comes in a second INFO, after the login.
  await_pong();
  if (!server_.is_open()) std::rethrow_exception(server_.cause_of_loss());
  server.refusals = 0;
  server.last_reported.clear();
  return nullptr;
} catch (const Error&) {
  close_session();
  return std::current_exception();
}

void Transport::close_session() noexcept {
  session_.store(0);
  server_.close();
  for (const auto& subscription : subscriptions_) subscription->stop();
  requested_.flush = 0;
}

// True once the transport has finished and the server has everything, and false for a loss.
bool Transport::serve_session() {
  while (server_.is_open()) {
    if (!server_.has_output()) execute_commands();
    if (has_executed_all_) {
      // Closing resets the socket, and the server would lose what it has not read.
      await_pong();
      return server_.is_open();
    }
    poll_server();
  }
  return false;
}

void Transport::execute_commands() {
  std::unique_lock lock(mutex_);
  std::vector<QueuedMessage> urgent = std::exchange(urgent_, {});
  lock.unlock();
  for (QueuedMessage& queued : urgent) publish(std::move(queued));

  for (std::size_t bytes = 0; bytes < most_bytes_in_write && (next_in_batch_ != batch_.size() || take_commands());) {
    if (auto* queued = std::get_if<QueuedMessage>(&batch_[next_in_batch_])) {
      if (server_.is_open() && !window_.has_room()) break;
      bytes += publish(std::move(*queued));
      dequeued_count_.fetch_add(1);
    } else {
      std::get<Task>(batch_[next_in_batch_])();
    }
    ++next_in_batch_;
  }
  if (server_.is_open() && window_.needs_ping()) request_ping();
}

bool Transport::take_commands() {
  batch_.clear();
  next_in_batch_ = 0;
  const std::lock_guard lock(mutex_);
  batch_.swap(commands_);
  has_executed_all_ = batch_.empty() && urgent_.empty() && is_finishing_.load();
  return !batch_.empty();
}

// Gives about as many bytes as it has sent.
std::size_t Transport::publish(QueuedMessage queued) {
  waiting_bytes_.fetch_sub(queued.cost());
  const auto& [subject, reply_to, payload, expiry] = queued.message;
  if (!server_.is_open() || queued.session != session_.load()) return 0;
  if (expiry != time_point::max() && std::chrono::steady_clock::now() >= expiry) return 0;
  natsConnection* const connection = server_.get();
  const int size = static_cast<int>(payload.size());
  const natsStatus status = reply_to.empty() ? natsConnection_Publish(connection, subject.c_str(), payload.data(), size)
                                             : natsConnection_PublishRequest(connection, subject.c_str(),
                                                                             reply_to.c_str(), payload.data(), size);
  if (status == NATS_MAX_PAYLOAD) {
    post_event(Event::error,
               failure_from(status, "nats: a message was dropped, since max_payload fell while it waited"));
    return 0;
  }
  // Part of it may be in libnats's buffer, so nothing may follow.
  if (status != NATS_OK) std::rethrow_exception(failure_from(status, "nats: cannot send"));
  const std::size_t bytes = subject.size() + reply_to.size() + payload.size();
  window_.add(bytes);
  return bytes;
}

void Transport::request_ping() noexcept {
  ++requested_.number;
  requested_.bytes = window_.ping();
  server_.pinger().request(requested_);
}

void Transport::await_pong() {
  request_ping();
  while (server_.is_open() && confirmed_ != requested_.number) poll_server();
}

void Transport::poll_server() {
  server_.poll();
  const std::optional<Pong> pong = server_.pinger().take_pong();
  if (server_.is_open()) max_payload_.store(natsConnection_GetMaxPayload(server_.get()));
  if (!pong) return;
  confirmed_ = pong->checkpoint.number;
  window_.confirm(pong->checkpoint.bytes, pong->round_trip);
  if (pong->checkpoint.flush <= confirmed_flush_) return;
  confirmed_flush_ = pong->checkpoint.flush;
  post_flushed(confirmed_flush_);
}

}  // namespace rondo::nats::detail
