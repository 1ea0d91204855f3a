// A scenario's shared channel, from every actor to the first. Each actor's messages are a stream of their own.
#pragma once

#include <rondo/shared_channel.hpp>

#include "endpoint.hpp"

namespace rondo::chaos {

// Posts or sends one message, if the stream has any left.
void transmit_shared(Actor& actor, const Sender<Message>& sender, Stream& stream);

// Reads to the end, which comes once every actor has let go of its Sender.
Promise<void> read_shared(Actor& actor, Port<void, Message> inbox);

}  // namespace rondo::chaos
