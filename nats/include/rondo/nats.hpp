// Pools and broadcast channels across processes, over NATS. Link rondo::nats.
#pragma once

#include <rondo/nats/broadcast_channel.hpp>
#include <rondo/nats/connection.hpp>
#include <rondo/nats/error.hpp>
#include <rondo/nats/remote_pool.hpp>
#include <rondo/nats/service.hpp>
