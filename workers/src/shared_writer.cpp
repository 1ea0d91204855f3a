#include <rondo/detail/shared_writer.hpp>

namespace rondo::detail {

// A waiting send as its own loop sees it.
class SharedWriter::WaitingSend::Wait final : public Resource {
 public:
  Wait(Senders senders, Ref<WaitingSend> send, Resolver<void> resolver, const std::stop_token& token)
      : Resource(Nature::wait), senders_(std::move(senders)), send_(std::move(send)), resolver_(std::move(resolver)) {
    watcher_.watch(token, [this] {
      if (senders_->writer->withdraw(*send_)) end(cancellation_of("Sender::send"));
    });
    send_->wait_ = this;
  }
  ~Wait() override { send_->wait_ = nullptr; }

  [[nodiscard]] std::string_view kind() const noexcept override { return "Sender::send"; }
  [[nodiscard]] bool waits_for_a_loop() const noexcept override { return true; }

  void end(const std::exception_ptr& failure) {
    failure ? resolver_.reject(failure) : resolver_.resolve();
    finish();
  }

 private:
  void on_loop_end() noexcept override {
    if (senders_->writer->withdraw(*send_)) senders_->writer->note_failure(failure_in_progress());
  }

  Senders senders_;
  Ref<WaitingSend> send_;
  Resolver<void> resolver_;
  StopWatcher watcher_;
};

void SharedWriter::WaitingSend::on_notice() {
  if (wait_ != nullptr) wait_->end(failure_);
}

Promise<void> SharedWriter::wait(const Senders& senders, Ref<WaitingSend> send, const std::stop_token& token,
                                 Site site) {
  auto [promise, resolver] = make_promise();
  try {
    make_ref<WaitingSend::Wait>(senders, send, resolver, token)->open(site);
  } catch (const std::bad_alloc&) {
    resolver.reject(std::current_exception());
    return std::move(promise);
  }
  SharedWriter& writer = *senders->writer;
  const std::scoped_lock lock(writer.mutex_);
  writer.waiting_.push_back(*send);
  writer.wake();
  return std::move(promise);
}

// The room bell has rung, or a send has begun to wait.
void SharedWriter::wake() noexcept {
  const std::scoped_lock lock(mutex_);
  const auto can_go_on = [this] { return port_->is_closed() || port_->has_room(); };
  while (!waiting_.empty()) {
    if (!can_go_on()) {
      port_->room_bell().arm(*this);
      if (!can_go_on()) return;
    }
    let_through(waiting_.front());
  }
}

void SharedWriter::let_through(WaitingSend& send) noexcept {
  send.unlink();
  try {
    port_->is_closed() ? static_cast<void>(send.failure_ = PortCore::send_refused()) : send.push(*port_);
  } catch (...) {
    send.failure_ = std::current_exception();
  }
  send.wake();
}

void SharedWriter::flush_own_sends() noexcept {
  if (current_loop == nullptr) return;
  List<WaitingSend> own;
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    WaitingSend& send = *next;
    ++next;
    if (&send.mailbox() != current_loop->link.get()) continue;
    send.unlink();
    own.push_back(send);
  }
  while (!own.empty()) let_through(own.front());
}

bool SharedWriter::withdraw(WaitingSend& send) noexcept {
  const std::scoped_lock lock(mutex_);
  const bool was_waiting = send.linked();
  send.unlink();
  return was_waiting;
}

void SharedWriter::note_failure(std::exception_ptr failure) noexcept {
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = std::move(failure);
}

void SharedWriter::close() noexcept {
  const std::scoped_lock lock(mutex_);
  port_->room_bell().disarm();
  port_->close(failure_);
  port_ = {};
}

}  // namespace rondo::detail
