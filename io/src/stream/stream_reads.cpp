// How a public stream reads.
#include <optional>
#include <rondo/detail/io_results.hpp>
#include <rondo/detail/stream_core.hpp>

namespace rondo::detail {

template <class T>
Promise<T> StreamCore::read(Record&& record, const std::stop_token& token) {
  if (reads_.empty() && can_read() && !token.stop_requested()) {
    const UnreadBytes::Match match = inbox_.find(record, input_ended_);
    if (match.is_found() && current_loop->slice.allows_step()) {
      Promise<T> ready = settled_promise<T>("read", [&](auto& state) { inbox_.take_into(state, match); });
      if (wants_input() != is_reading_) update();
      return ready;
    }
    if (!match.is_incomplete() || !is_open_) deliver_in_pending_phase();
  }
  return wait_to_read<T>(std::move(record), token);
}

template <class T>
[[gnu::noinline]] Promise<T> StreamCore::wait_to_read(Record&& record, const std::stop_token& token) {
  struct TypedRead final : WaiterFor<T, Read> {
    void resolve(UnreadBytes& inbox, const UnreadBytes::Match& match) override {
      this->resolver.resolve(inbox.take<T>(match));
    }
  };
  if (token.stop_requested()) return rejected<T>(cancellation(record.operation()));
  if (!can_read()) return rejected_in_pending_phase<T>(wrong_direction(record.operation()));
  auto waiter = std::make_unique<TypedRead>();
  waiter->record = std::move(record);
  Promise<T> promise = reads_.add(std::move(waiter), token, [this](Read& stopped) {
    const Ref keep(*this);
    stopped.cancel(cancellation(stopped.record.operation()));
    if (!reads_.empty()) deliver_in_pending_phase();  // the next may ask for less
    update();
  });
  update();
  return promise;
}

template Promise<std::string> StreamCore::read(Record&&, const std::stop_token&);
template Promise<std::optional<std::string>> StreamCore::read(Record&&, const std::stop_token&);

bool StreamCore::wants_input() const noexcept {
  if (input_ended_ || !can_read()) return false;
  if (!reads_.empty() && !delivery_is_queued_) return true;
  return role_ != Role::standard_input && inbox_.size() < read_ahead_;
}

void StreamCore::on_bytes(std::string_view bytes) {
  inbox_.buffer().append(bytes);
  deliver_input();
  update();
}

void StreamCore::on_large_bytes(std::string bytes) {
  if (!inbox_.empty()) return on_bytes(bytes);
  inbox_ = UnreadBytes(std::move(bytes));
  deliver_input();
  update();
}

void StreamCore::on_input_end() {
  input_ended_ = true;
  deliver_input();
  update();
}

void StreamCore::deliver_input() {
  while (!reads_.empty()) {
    const UnreadBytes::Match match = inbox_.find(reads_.front().record, input_ended_);
    if (match.is_incomplete() && is_open_) return;
    const std::unique_ptr<Read> read = reads_.pop();
    const char* const operation = read->record.operation();
    if (match.is_incomplete()) {
      read->reject(refusal(operation));
    } else if (!match.is_found()) {
      read->reject(inbox_.failure(read->record, match, [&] { return name(operation); }));
    } else {
      try {
        read->resolve(inbox_, match);
      } catch (const std::bad_alloc&) {
        read->reject(std::current_exception());
      }
    }
  }
}

// For a failure that is known at the call, and for a reader that has had its share of this turn.
void StreamCore::deliver_in_pending_phase() noexcept {
  if (std::exchange(delivery_is_queued_, true)) return;
  continue_in_pending_phase([self = Ref(*this)] {
    self->delivery_is_queued_ = false;
    self->deliver_input();
    self->update();
  });
}

}  // namespace rondo::detail
