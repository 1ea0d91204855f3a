// Seeing what loops do: metrics, stall reports, what keeps a loop alive, where coroutines wait, and traces.
#pragma once

#include <rondo/perf/alive.hpp>
#include <rondo/perf/metrics.hpp>
#include <rondo/perf/stalls.hpp>
#include <rondo/perf/suspended.hpp>
#include <rondo/perf/trace.hpp>
