#include "endpoint.hpp"

#include <algorithm>
#include <rondo/select.hpp>

#include "actor.hpp"

namespace rondo::chaos {

std::optional<errc> expect_failure(Ledger& ledger, const std::exception_ptr& failure,
                                   std::initializer_list<errc> codes) {
  try {
    std::rethrow_exception(failure);
  } catch (const Planned&) {
    return {};
  } catch (const Error& error) {
    const bool known = std::ranges::any_of(codes, [&](errc code) { return error.code() == code; });
    ledger.require(known, std::string("an unexpected failure: ") + error.what());
    if (error.code() == errc::cancelled) ledger.coverage.cancelled.add();
    return static_cast<errc>(error.code().value());
  }
}

Endpoint::Endpoint(Actor& actor, Held held, Stream& outgoing)
    : actor_(actor),
      ledger_(actor.ledger),
      held_(std::move(held)),
      outgoing_(outgoing),
      incoming_(ledger_.reverse_of(outgoing)) {}

const detail::PortCalls<Message, Message>& Endpoint::port() const {
  if (const auto* own = std::get_if<MessagePort>(&held_)) return *own;
  if (const auto* child = std::get_if<MessageWorker>(&held_)) return *child;
  return *std::get<MessagePort*>(held_);
}

void Endpoint::transmit(std::unique_ptr<Cargo> cargo) {
  if (!is_held() || outgoing_.sent == outgoing_.entries.size()) return;
  Entry& entry = outgoing_.entries[outgoing_.sent++];
  Message message{Receipt(&entry), std::move(cargo)};
  const std::size_t way = actor_.pick(4);
  if (way >= 2) return actor_.await(send(shared_from_this(), std::move(message)));

  const bool accepted = way == 0 ? port().post(std::move(message)) : port().try_post(std::move(message));
  entry.answer = accepted ? Entry::Answer::accepted : Entry::Answer::refused;
  // NOLINTNEXTLINE(bugprone-use-after-move)
  ledger_.require(accepted == (message.receipt == nullptr), "a refused message was taken, or an accepted one left");
  ledger_.require(accepted || way == 1 || port().is_closed(), "an open port refused a post");
}

Promise<void> Endpoint::send(std::shared_ptr<Endpoint> /*self*/, Message message) {
  Entry& entry = *message.receipt;
  const std::stop_token token = actor_.pick_token();
  ++sends_out_;
  Promise<void> sending = port().send(std::move(message), token);
  const Result<void> sent = co_await sending.settled();
  entry.answer = sent ? Entry::Answer::accepted : Entry::Answer::refused;
  if (!sent && expect_failure(ledger_, sent.error(), {errc::closed, errc::cancelled}) == errc::cancelled) {
    ledger_.require(token.stop_requested(), "a send was cancelled without a stop");
  }
  --sends_out_;
  close_if_done();
}

void Endpoint::arrive(Message message) {
  ledger_.note_arrival(incoming_, *message.receipt);
  if (message.cargo) actor_.unpack(std::move(message.cargo));
  if (actor_.pick(4) == 0) transmit();
}

void Endpoint::reach_end() {
  ledger_.require(!is_held() || port().is_closed(), "a stream ended on an open port");
  incoming_.read_to_end = true;
  const bool was_link_to_parent = std::holds_alternative<MessagePort*>(held_);
  held_ = {};
  if (was_link_to_parent) actor_.hang_up();
}

Promise<void> Endpoint::receive_all(std::shared_ptr<Endpoint> /*self*/) {
  while (is_held()) {
    if (const auto other = actor_.pick_receiving(); other && actor_.pick(3) == 0) {
      co_await select_once(other);
      continue;
    }
    const std::stop_token token = actor_.pick_token();
    Promise<std::optional<Message>> receiving = port().receive(token);
    Result<std::optional<Message>> next = co_await std::move(receiving).settled();
    if (next && *next) {
      arrive(std::move(**next));
      if (actor_.pick(4) == 0) co_await yield();
    } else if (!next && expect_failure(ledger_, next.error(), {errc::cancelled, errc::closed, errc::worker_exited}) ==
                            errc::cancelled) {
      ledger_.require(token.stop_requested(), "a receive was cancelled without a stop");
    } else {
      reach_end();
    }
  }
}

// A failure names no port, so it is left for a later receive() to find.
Promise<void> Endpoint::select_once(std::shared_ptr<Endpoint> other) {
  const std::stop_token token = actor_.pick_token();
  auto next = co_await select(port(), other->port(), token).settled();
  if (!next) {
    expect_failure(ledger_, next.error(), {errc::cancelled, errc::closed, errc::worker_exited});
    co_return;
  }
  Endpoint& chosen = next->index() == 0 ? *this : *other;
  std::optional<Message> message = std::visit(std::identity(), *std::move(next));
  if (!message) co_return chosen.reach_end();
  ledger_.coverage.selected.add();
  chosen.arrive(*std::move(message));
}

void Endpoint::listen() {
  const auto self = shared_from_this();
  if (actor_.pick(2) == 0) {
    port().on_message([self](Message message) { self->arrive(std::move(message)); });
  } else {
    port().on_message([self](Message message) -> Promise<void> {
      self->ledger_.require(!std::exchange(self->handling_, true), "a message did not wait for the listener's promise");
      self->arrive(std::move(message));
      co_await yield();
      self->handling_ = false;
    });
  }
  auto [closed, resolver] = make_promise();
  port().on_close([self, resolver = resolver] {
    self->reach_end();
    resolver.resolve();
  });
  actor_.await(closed);
}

void Endpoint::start_reading() {
  if (!is_held() || std::exchange(reading_, true)) return;
  const std::size_t receivers = actor_.pick(3);
  receives_ = receivers != 0;
  if (!receives_) listen();
  for (std::size_t count = 0; count < receivers; ++count) actor_.await(receive_all(shared_from_this()));
}

void Endpoint::close(std::exception_ptr failure) {
  if (!is_held()) return;
  // A message can race with its receiver's close only while the sender's end is open.
  if (!port().is_closed()) incoming_.closed_by_receiver = true;
  port().close(std::move(failure));
}

std::unique_ptr<Cargo> Endpoint::pack() {
  auto cargo = std::make_unique<Cargo>(Cargo{std::move(std::get<MessagePort>(held_)), &outgoing_});
  held_ = {};
  return cargo;
}

void Endpoint::wind_down() {
  start_reading();
  closes_when_done_ = &outgoing_ < &incoming_;
  close_if_done();
}

void Endpoint::close_if_done() {
  if (closes_when_done_ && sends_out_ == 0) close();
}

}  // namespace rondo::chaos
