// The writing end of a shared channel: a port that no loop owns, behind a mutex.
//
//  - Sends that wait, from any loop, are in one queue. The reader's thread lets them through as it makes room, and
//    tells each one's loop.
//  - A waiting send counts as a Sender, so the port stays open for it.
//  - The mutex is recursive, since a message that is moved or destroyed under it may use a Sender.
#pragma once

#include <exception>
#include <memory>
#include <mutex>
#include <rondo/detail/port_core.hpp>
#include <stop_token>

namespace rondo::detail {

class SharedWriter final : public Sleeper {
 public:
  // The Senders share this, and the last closes the port.
  class Opening;
  using Senders = std::shared_ptr<const Opening>;

  // A send that has to wait, with its message.
  class WaitingSend : public Notice, public Link<WaitingSend> {
   public:
    WaitingSend() : Notice(current_loop->link) {}

   private:
    friend class SharedWriter;
    class Wait;

    virtual void push(PortCore& port) = 0;
    void on_notice() override;

    std::exception_ptr failure_;  // written under the mutex, before the notice
    Wait* wait_ = nullptr;        // only its loop touches it
  };

  class Opening : detail::Pinned {
   public:
    explicit Opening(Handle<PortCore> port) : writer(make_ref<SharedWriter>(std::move(port))) {}
    ~Opening() { writer->close(); }
    const Ref<SharedWriter> writer;
  };

  explicit SharedWriter(Handle<PortCore> port) noexcept : port_(std::move(port)) {}

  // post(port), after this loop's sends that are waiting.
  bool post(auto post) {
    const std::scoped_lock lock(mutex_);
    if (!waiting_.empty()) flush_own_sends();
    return post(*port_);
  }
  // try_post(port), unless a send is waiting.
  bool try_post(auto try_post) {
    const std::scoped_lock lock(mutex_);
    return waiting_.empty() && try_post(*port_);
  }
  static Promise<void> wait(const Senders& senders, Ref<WaitingSend> send, const std::stop_token& token, Site site);

  [[nodiscard]] bool is_closed() const noexcept { return port_->is_closed(); }
  // The reader gets the first such failure in place of the end of the stream.
  void note_failure(std::exception_ptr failure) noexcept;

 private:
  void wake() noexcept override;
  void let_through(WaitingSend& send) noexcept;
  void flush_own_sends() noexcept;
  // False if it has been let through.
  bool withdraw(WaitingSend& send) noexcept;
  void close() noexcept;

  std::recursive_mutex mutex_;
  Handle<PortCore> port_;      // empty once there is no Sender
  List<WaitingSend> waiting_;  // each is held by its Wait
  std::exception_ptr failure_;
};

}  // namespace rondo::detail
