// Everything in rondo::rondo. HTTP has its own header and target.
#pragma once

#include <rondo/broadcast_channel.hpp>
#include <rondo/cancellation.hpp>
#include <rondo/combinators.hpp>
#include <rondo/emitter.hpp>
#include <rondo/error.hpp>
#include <rondo/fs.hpp>
#include <rondo/loop.hpp>
#include <rondo/loop_handle.hpp>
#include <rondo/loop_thread.hpp>
#include <rondo/net.hpp>
#include <rondo/parallelism.hpp>
#include <rondo/perf.hpp>
#include <rondo/pipe.hpp>
#include <rondo/pool.hpp>
#include <rondo/port.hpp>
#include <rondo/promise.hpp>
#include <rondo/readiness.hpp>
#include <rondo/result.hpp>
#include <rondo/semaphore.hpp>
#include <rondo/sendable.hpp>
#include <rondo/signal.hpp>
#include <rondo/stop.hpp>
#include <rondo/stream.hpp>
#include <rondo/timers.hpp>
#include <rondo/worker.hpp>
