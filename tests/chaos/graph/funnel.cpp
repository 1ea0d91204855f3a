#include "funnel.hpp"

#include "actor.hpp"

namespace rondo::chaos {
namespace {

Promise<void> send_shared(Ledger& ledger, Entry& entry, Promise<void> sending) {
  const Result<void> sent = co_await std::move(sending).settled();
  entry.answer = sent ? Entry::Answer::accepted : Entry::Answer::refused;
  if (!sent) expect_failure(ledger, sent.error(), {errc::closed, errc::cancelled});
}

}  // namespace

void transmit_shared(Actor& actor, const Sender<Message>& sender, Stream& stream) {
  if (stream.sent == stream.entries.size()) return;
  stream.is_shared = true;
  Entry& entry = stream.entries[stream.sent++];
  Message message{Receipt(&entry), nullptr};
  const std::size_t way = actor.pick(4);
  if (way >= 2)
    return actor.await(send_shared(actor.ledger, entry, sender.send(std::move(message), actor.pick_token())));
  const bool accepted = way == 0 ? sender.post(std::move(message)) : sender.try_post(std::move(message));
  entry.answer = accepted ? Entry::Answer::accepted : Entry::Answer::refused;
}

Promise<void> read_shared(Actor& actor, Port<void, Message> inbox) {
  Ledger& ledger = actor.ledger;
  while (true) {
    const Result<std::optional<Message>> next = co_await inbox.receive().settled();
    if (!next) {
      expect_failure(ledger, next.error(), {errc::cancelled, errc::closed, errc::worker_exited, errc::broken_promise});
    }
    if (!next || !*next) break;
    Entry& entry = *(*next)->receipt;
    ledger.note_arrival(ledger.stream_of(entry), entry);
    ledger.coverage.funnelled.add();
    if (actor.pick(2) == 0) co_await yield();
  }
  ledger.has_read_shared_to_end = true;
}

}  // namespace rondo::chaos
