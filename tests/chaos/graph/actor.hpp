// A participant in a random scenario: it takes a few dozen random steps, then winds down and awaits all its promises.
//
// No scenario can deadlock, so any hang is Rondo's:
//  - A step never waits for another actor, so every actor comes to wind down.
//  - Then it reads all its ports, so every send settles, and one end of each channel closes it.
//  - It also lets go of its Sender, so the shared channel ends.
//  - A worker whose channel has closed waits for no port, and nor does a guest, which is an actor that runs as a pool
//    job or a call.
#pragma once

#include <cstdint>
#include <random>
#include <rondo/loop_handle.hpp>
#include <rondo/pool.hpp>
#include <vector>

#include "funnel.hpp"

namespace rondo::chaos {

// What an actor starts with.
struct Script {
  Ledger* ledger;
  LoopRecord* record;
  std::uint64_t seed;
  Pool pool;
  std::vector<LoopHandle> loops;
  Sender<Message> shared;
  Stream* to_parent = nullptr;
};

}  // namespace rondo::chaos

template <>
inline constexpr bool rondo::enable_sendable<rondo::chaos::Script> = true;

namespace rondo::chaos {

inline constexpr int planned_exit_code = 7;

class Actor {
 public:
  enum class Kind : std::uint8_t { owns_loop, guest };

  // The actor lives until its loop ends, so that callbacks may refer to it.
  static Actor& create(Script script, Kind kind);
  Actor(Script script, Kind kind);

  Promise<void> play();

  // For its endpoints.
  std::size_t pick(std::size_t choices) { return random_() % choices; }
  std::stop_token pick_token();
  // Null if the endpoint that it picks does not use receive().
  std::shared_ptr<Endpoint> pick_receiving();
  void await(Promise<void> promise) { promises_.push_back(std::move(promise)); }
  void unpack(std::unique_ptr<Cargo> cargo);
  void hang_up();

  Ledger& ledger;

 private:
  void step();
  void use_port(Endpoint& endpoint);
  Endpoint& add(Endpoint::Held held, Stream& outgoing);
  std::unique_ptr<Cargo> pack_any(const Endpoint* carrier);
  Script script_for(LoopRecord* record);

  void open_channel();
  void start_child();
  Promise<void> watch_child(Promise<int> exit, const LoopRecord& record);
  Promise<void> call_elsewhere(Entry& entry);
  Promise<void> send_guest(LoopRecord& record);
  void end_own_loop();

  // Gives `issue` a pool or a loop's handle, as a function that makes a call there.
  auto somewhere(auto issue);

  Script script_;
  Kind kind_;
  std::mt19937_64 random_;
  std::vector<std::shared_ptr<Endpoint>> endpoints_;
  std::vector<Promise<void>> promises_;
  Stream* shared_stream_ = ledger.new_channel();
  bool winding_down_ = false;
  bool hung_up_ = false;
};

// Requires a loop's exit code to agree with what its actor did.
void check_exit(Ledger& ledger, const LoopRecord& record, int code);

}  // namespace rondo::chaos
