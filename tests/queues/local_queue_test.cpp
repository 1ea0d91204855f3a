// The queues that stay on one thread: Ring and List.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>
#include <rondo/detail/list.hpp>
#include <rondo/detail/ring.hpp>
#include <stdexcept>
#include <string>

namespace rondo::detail {
namespace {

struct Letter : Link<Letter> {
  explicit Letter(char which) : name(which) {}
  char name;
};

std::string spell(List<Letter>& list) {
  std::string word;
  for (const Letter& letter : list) word += letter.name;
  return word;
}

}  // namespace

TEST(Ring, ActsLikeADequeAndNeverMovesAnElement) {
  Ring<int, 4> ring;
  std::deque<std::pair<int, const int*>> model;
  std::mt19937 random(1);
  for (int step = 0; step < 5000; ++step) {
    if (model.empty() || random() % 100 < (step / 50 % 2 == 0 ? 65U : 30U)) {
      model.emplace_back(step, &ring.emplace_back(step));
    } else {
      ASSERT_EQ(ring.front(), model.front().first);
      ASSERT_EQ(&ring.front(), model.front().second);
      ring.pop_front();
      model.pop_front();
    }
    ASSERT_EQ(ring.size(), model.size());
    ASSERT_EQ(ring.empty(), model.empty());
  }
}

TEST(Ring, ASteadyFlowDoesNotAllocate) {
  Ring<int, 4> ring;
  ring.emplace_back(0);
  const auto before = allocation_count();
  for (int step = 0; step < 1000; ++step) {
    ring.emplace_back(step);
    ring.front();
    ring.pop_front();
  }
  EXPECT_LE(allocation_count() - before, 1U);
}

TEST(Ring, IsUnchangedByAThrowingConstructorAndDestroysWhatIsLeft) {
  struct Element {
    Element(std::shared_ptr<int> given, bool fails) : held(std::move(given)) {
      if (fails) throw std::runtime_error("refused");
    }
    std::shared_ptr<int> held;
  };
  const auto witness = std::make_shared<int>();
  {
    Ring<Element, 4> ring;
    for (std::size_t size = 0; size < 10; ++size) {
      EXPECT_THROW(ring.emplace_back(witness, true), std::runtime_error);
      EXPECT_EQ(ring.size(), size);
      ring.emplace_back(witness, false);
    }
  }
  EXPECT_EQ(witness.use_count(), 1);
}

TEST(List, KeepsOrderAndLosesAnElementThatIsDestroyed) {
  List<Letter> list;
  Letter a('a');
  Letter c('c');
  list.push_back(a);
  {
    Letter b('b');
    list.push_back(b);
    list.push_back(c);
    EXPECT_EQ(spell(list), "abc");
  }
  EXPECT_EQ(&list.pop_front(), &a);
  EXPECT_FALSE(a.linked());
  EXPECT_EQ(spell(list), "c");
}

TEST(List, SortsStably) {
  std::mt19937 random(7);
  for (std::size_t length = 0; length < 200; ++length) {
    std::deque<Letter> letters;
    List<Letter> list;
    while (letters.size() < length) list.push_back(letters.emplace_back("abcdABCD"[random() % 8]));
    std::string expected;
    for (const char kind : std::string("abcd")) {
      std::ranges::copy_if(spell(list), std::back_inserter(expected),
                           [&](char name) { return std::tolower(name) == kind; });
    }
    list.sort([](const Letter& one, const Letter& other) { return std::tolower(one.name) < std::tolower(other.name); });
    EXPECT_EQ(spell(list), expected);
  }
}

TEST(List, InsertsInPlaceAndSplices) {
  std::deque<Letter> letters;
  List<Letter> sorted;
  for (const char name : std::string("bdac")) {
    sorted.insert_behind(letters.emplace_back(name), [&](const Letter& other) { return other.name <= name; });
  }
  List<Letter> whole;
  whole.push_back(letters.emplace_back('z'));
  whole.splice(sorted);
  whole.splice(sorted);
  EXPECT_EQ(spell(whole), "zabcd");
  EXPECT_EQ(whole.back().name, 'd');
  EXPECT_TRUE(sorted.empty());
}

}  // namespace rondo::detail
