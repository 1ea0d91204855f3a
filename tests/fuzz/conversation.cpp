#include "conversation.hpp"

#include <algorithm>
#include <numeric>
#include <random>
#include <rondo/loop.hpp>
#include <rondo/timers.hpp>

#include "handler.hpp"
#include "http1/session.hpp"

namespace rondo::fuzz {
namespace {

enum class Manner : std::uint8_t { at_once, in_pieces, interrupted };

// Small, so that short inputs reach them.
http::Options limits() { return {.max_header_bytes = 400, .max_body_bytes = 300, .max_pipelined = 3}; }

// Each step is a callback of its own, as each event on a socket is.
class Client final : public detail::Counted, detail::Transport {
 public:
  Client(std::string_view bytes, Manner manner)
      : unsent_(bytes),
        manner_(manner),
        random_(std::accumulate(bytes.begin(), bytes.end(), 1U,
                                [](unsigned seed, unsigned char byte) { return (seed * 31) + byte; })),
        longest_piece_(std::size_t{1} << pick(8)),
        session_(*this, *this, make_service(), {}) {}

  void start() {
    session_.on_input({});
    step_soon();
  }

  [[nodiscard]] std::vector<Reply> replies() const { return check_replies(received_, intents_, was_cut_); }
  // It does so only if the server still wants more after the last byte.
  [[nodiscard]] bool has_ended_its_side() const noexcept { return has_ended_its_side_; }

 private:
  std::size_t pick(std::size_t choices) { return random_() % choices; }

  detail::Ref<detail::HttpService> make_service() {
    const auto report = [](const std::exception_ptr& failure) {
      try {
        std::rethrow_exception(failure);
      } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the handler fails on purpose
      } catch (...) {
        rejected(failure);
      }
    };
    const auto handle = [this](const http::Request& request, std::optional<http::Response>& at_once) {
      return answer(request, intents_, at_once);
    };
    return detail::make_ref<detail::HttpService>(limits(), handle, report);
  }

  void step_soon() {
    if (!hung_up_) set_immediate([this] { step(), step_soon(); });
  }

  void step() {
    if (hung_up_) return;
    require(++steps_without_progress_ < 100, "the session waits for nothing");
    if (manner_ == Manner::interrupted && pick(16) == 0) return interrupt();
    if (!queued_.empty()) return take_output() ? session_.on_room() : void();
    if (!needs_.input) return;
    if (!unsent_.empty()) return send_piece();
    // A client that ends its side sooner counts as gone.
    if (needs_.timeout == Timeout::none) return;
    has_ended_its_side_ = true;
    session_.on_input_end();
  }

  void send_piece() {
    const std::string_view next =
        unsent_.substr(0, manner_ == Manner::at_once ? unsent_.size() : 1 + pick(longest_piece_));
    const std::vector<char> piece(next.begin(), next.end());  // so that a sanitizer sees a read beyond or after it
    unsent_.remove_prefix(piece.size());
    steps_without_progress_ = 0;
    session_.on_input({piece.data(), piece.size()});
  }

  void interrupt() {
    switch (pick(5)) {
      case 0: return session_.abort();
      case 1: return session_.drain(), session_.on_input({});
      case 2: return session_.on_client_left();
      case 3: unsent_ = {}; return needs_.input ? session_.on_input_end() : void();
      default:
        return needs_.timeout != Timeout::none ? session_.on_timeout(std::exchange(needs_.timeout, Timeout::none))
                                               : void();
    }
  }

  bool transmit(std::string& first, std::string& second) override {
    require(!hung_up_, "a write after the close");
    require(queued_.empty(), "a write that ignores backpressure");
    queued_ = std::exchange(first, {}) + std::exchange(second, {});
    return take_output();
  }

  // True if none is left.
  bool take_output() {
    const std::size_t room = manner_ == Manner::at_once ? queued_.size() : pick(std::size_t{1} << pick(18));
    received_.append(queued_, 0, room);
    queued_.erase(0, room);
    steps_without_progress_ = 0;
    return queued_.empty();
  }

  void await(Needs needs) override {
    require(!hung_up_, "a wait after the close");
    require(queued_.empty() || needs.timeout == Timeout::write,
            "a client that never reads would be waited for for ever");
    needs_ = needs;
  }

  void hang_up(Ending ending) override {
    require(!std::exchange(hung_up_, true), "a second close");
    was_cut_ = ending == Ending::reset && manner_ == Manner::interrupted;
  }

  std::string_view unsent_;
  Manner manner_;
  std::minstd_rand random_;
  std::size_t longest_piece_;
  std::string queued_;  // by the server
  std::string received_;
  std::vector<Intent> intents_;
  Needs needs_{};
  int steps_without_progress_ = 0;
  bool has_ended_its_side_ = false;
  bool hung_up_ = false;
  bool was_cut_ = false;
  detail::Session session_;
};

// A request that is also too large, or cut short, is refused for whichever of its faults is seen first.
bool is_same_outcome(const Reply& one, const Reply& other, bool was_cut_short) {
  const auto is_refusal = [](const Reply& reply) { return reply.status >= 400 && reply.status != 500; };
  const auto names_a_limit = [](const Reply& reply) {
    return reply.status == 413 || reply.status == 414 || reply.status == 431;
  };
  if (!is_refusal(one) || !is_refusal(other)) return one == other;
  return one == other || was_cut_short || names_a_limit(one) || names_a_limit(other);
}

}  // namespace

std::vector<Reply> check_conversation(std::string_view bytes) {
  const auto at_once = detail::make_ref<Client>(bytes, Manner::at_once);
  const auto in_pieces = detail::make_ref<Client>(bytes, Manner::in_pieces);
  const auto interrupted = detail::make_ref<Client>(bytes, Manner::interrupted);
  block_on(
      [&] {
        for (const auto& client : {at_once, in_pieces, interrupted}) client->start();
      },
      {.stall_limit = std::chrono::seconds(0)});

  std::ignore = interrupted->replies();
  std::vector<Reply> replies = at_once->replies();
  const bool was_cut_short = at_once->has_ended_its_side() || in_pieces->has_ended_its_side();
  const auto same = [&](const Reply& one, const Reply& other) { return is_same_outcome(one, other, was_cut_short); };
  require(std::ranges::equal(replies, in_pieces->replies(), same), "the replies depend on how the bytes were split");
  return replies;
}

}  // namespace rondo::fuzz
