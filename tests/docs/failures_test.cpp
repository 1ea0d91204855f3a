// Mistakes at run time fail as the tutorial and the reference say.
#include <functional>
#include <rondo/cancellation.hpp>
#include <rondo/combinators.hpp>
#include <rondo/loop.hpp>

#include "../support/support.hpp"

namespace rondo::testing {

TEST(ManualFailures, ACallWithoutALoopNamesItselfAndNotWhatItUses) {
  using Inputs = std::vector<Promise<int>>;
  const std::vector<std::pair<std::string, std::function<void()>>> calls{
      {"all", [] { all(Inputs()); }},
      {"all_settled", [] { all_settled(Inputs()); }},
      {"race", [] { race(Inputs()); }},
      {"any", [] { any(Inputs()); }},
      {"with_timeout", [] { with_timeout(1s, [](const std::stop_token&) {}); }},
  };
  for (const auto& [operation, call] : calls) {
    const std::exception_ptr failure = failure_of(call);
    EXPECT_EQ(code_of(failure), errc::no_loop) << operation;
    EXPECT_TRUE(describe(failure).starts_with(operation + " needs a loop")) << describe(failure);
  }
}

TEST(ManualFailures, ADroppedResolverIsNamed) {
  const std::exception_ptr failure = failure_of([] { block_on([] { return make_promise<int>().promise; }); });
  EXPECT_EQ(code_of(failure), errc::broken_promise);
  EXPECT_PRED2(mentions, describe(failure), "resolver was dropped");
}

TEST(ManualFailures, OnlyAnErrorHasACode) {
  EXPECT_EQ(error_code_of(std::make_exception_ptr(Error(errc::timed_out, "waiting"))), errc::timed_out);
  EXPECT_FALSE(error_code_of(boom()));
  EXPECT_FALSE(error_code_of(nullptr));
}

TEST(ManualFailures, AResultWithANullFailureThrowsForItsValue) {
  EXPECT_THROW(Result<int>::failure(nullptr).value(), std::bad_optional_access);
}

}  // namespace rondo::testing
