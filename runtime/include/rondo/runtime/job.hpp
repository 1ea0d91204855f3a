// The microtask queue. A microtask is a node inside whatever queued it, so settling a promise never allocates.
#pragma once

#include <cstdint>
#include <rondo/queues/pinned.hpp>
#include <source_location>
#include <string>

namespace rondo::detail {

// Where the user's code scheduled something.
using Site = std::source_location;

// As "file:line".
inline std::string to_string(Site site) { return std::string(site.file_name()) + ":" + std::to_string(site.line()); }

enum class Fate : std::uint8_t { run, discard };

// A job is on one list at a time: a pending promise's, or the loop's.
struct Job {
  // Called once each time the job leaves the loop's queue. It may destroy the job.
  using Action = void (*)(Job&, Fate) noexcept;

  Job() {}  // NOLINT(modernize-use-equals-default): the fields are set when the job is queued
  Job(Action job_action, Site job_site) : action(job_action), site(job_site) {}

  Action action;
  Job* next;
  Job* previous;  // only on a promise's list, where the first job's is the last
  Site site;
};

class JobQueue : Pinned {
 public:
  [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }

  [[nodiscard]] const Job* first() const noexcept { return first_; }

  void push(Job& job) noexcept {
    job.next = nullptr;
    append(job, job);
  }

  // `last` has no next job.
  void append(Job& first, Job& last) noexcept {
    *end_ = &first;
    end_ = &last.next;
  }

  Job& pop() noexcept {
    Job& job = *first_;
    first_ = job.next;
    if (first_ == nullptr) end_ = &first_;
    return job;
  }

 private:
  Job* first_ = nullptr;
  Job** end_ = &first_;
};

}  // namespace rondo::detail
