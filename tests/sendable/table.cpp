// What the compiler lets cross between loops, as C++23, as C++26 and with reflection.
// tests/compile_fail checks what it says when it refuses.
#include <any>
#include <atomic>
#include <barrier>
#include <bitset>
#include <charconv>
#include <chrono>
#include <compare>
#include <complex>
#include <condition_variable>
#include <coroutine>
#include <cstdio>
#include <filesystem>
#include <flat_set>
#include <format>
#include <fstream>
#include <generator>
#include <iterator>
#include <latch>
#include <locale>
#include <mdspan>
#include <memory_resource>
#include <mutex>
#include <random>
#include <ranges>
#include <regex>
#include <rondo/rondo.hpp>
#include <scoped_allocator>
#include <semaphore>
#include <set>
#include <shared_mutex>
#include <source_location>
#include <span>
#include <spanstream>
#include <sstream>
#include <stacktrace>
#include <stop_token>
#include <string_view>
#include <syncstream>
#include <thread>
#include <typeindex>
#include <unordered_set>
#include <valarray>

#include "holders.hpp"

#if __cplusplus > 202302L
#include <inplace_vector>
#include <simd>
#include <text_encoding>
#endif
#if __has_include(<rondo/tls.hpp>)
#include <rondo/tls.hpp>
#endif
#if __has_include(<rondo/http.hpp>)
#include <rondo/http.hpp>
#endif
#if __has_include(<rondo/nats.hpp>)
#include <rondo/nats.hpp>
#endif

namespace rondo::sendable_cases {

struct Counter {
  std::atomic<int>* shared;
};

}  // namespace rondo::sendable_cases

template <>
inline constexpr bool rondo::enable_sendable<rondo::sendable_cases::Counter> = true;
template <>
inline constexpr bool rondo::enable_sendable<std::atomic<long>> = true;

namespace rondo::sendable_cases {

enum class Colour : std::uint8_t { red };
struct Empty {};
struct Incomplete;
struct Cache {
  void add(int);
  int size;
};
struct Request {
  Port<Request, int> reply;
};
struct Name : std::string_view {};
struct Bytes {
  using value_type = char;
  [[nodiscard]] char* begin() const;
  char* data;
};
struct Mine {
  using bound_to_loop = std::true_type;
};
struct SharedList {
  std::shared_ptr<const SharedList> next;
};
struct PortList {
  Port<int, int> port;
  std::shared_ptr<const PortList> next;
};
struct Settings : std::enable_shared_from_this<Settings> {
  Settings();
};

using PlainLambda = decltype([](int, int) { return true; });
inline auto capturing_lambda = [number = 1](int, int) { return number == 1; };
inline auto generic_lambda = [number = 1]<class T>(T, auto...) mutable noexcept { return ++number; };
using CapturingLambda = decltype(capturing_lambda);
using Numbers = std::vector<int>;
using IntPort = Port<int, int>;

// The language.
static_assert(Accepted<int, double, Colour, std::byte, std::nullptr_t, Empty, Counter, Request>);
static_assert(Accepted<int (*)(int), int Cache::*, void (Cache::*)(int), PlainLambda>);
static_assert(Refused<const char*, void*, int&, const int&, const std::string&, Bytes, Mine, std::tuple<Mine>>);
static_assert(Refused<CapturingLambda, decltype(generic_lambda), std::initializer_list<int>>);

// Holders.
static_assert(InEveryHolder<true, IntPort> && InEveryHolder<false, std::string_view>);
static_assert(Accepted<std::optional<int>, std::expected<int, std::string>, std::monostate, std::tuple<>>);
static_assert(Accepted<std::set<int>, std::multiset<int>, std::unordered_set<int>, std::unordered_multiset<int>>);
static_assert(Accepted<std::flat_set<int>, std::flat_multiset<int>, std::vector<bool>, std::bitset<8>, std::u8string>);
static_assert(Refused<std::set<int*>, std::unordered_set<int*>, std::flat_set<int*>, std::tuple<int&>>);
static_assert(Refused<std::tuple<Incomplete&>, std::vector<Timer>, std::variant<char, Timer>>);

// Comparisons, allocators and deleters are stored too.
static_assert(Accepted<std::set<int, PlainLambda>, std::set<int>::key_compare, std::map<int, int>::value_compare>);
static_assert(Accepted<std::allocator<int>, std::scoped_allocator_adaptor<std::allocator<int>>>);
static_assert(
    Refused<std::set<int, std::function<bool(int, int)>>, std::priority_queue<int, Numbers, CapturingLambda>>);
static_assert(Refused<std::unordered_set<int, std::function<std::size_t(int)>>, std::stack<int, std::pmr::deque<int>>>);
static_assert(Refused<std::pmr::string, std::pmr::vector<int>, std::pmr::polymorphic_allocator<>>);
static_assert(Refused<std::pmr::monotonic_buffer_resource, std::unique_ptr<int, std::function<void(int*)>>>);

// Values.
static_assert(Accepted<std::chrono::milliseconds, std::chrono::system_clock::time_point, std::chrono::local_days>);
static_assert(
    Accepted<std::chrono::year_month_day, std::chrono::hh_mm_ss<std::chrono::seconds>, std::chrono::sys_info>);
static_assert(Accepted<std::chrono::zoned_seconds, const std::chrono::time_zone*>);
static_assert(Accepted<std::filesystem::path, std::filesystem::directory_entry, std::filesystem::file_status>);
static_assert(Accepted<std::filesystem::space_info, std::filesystem::filesystem_error, std::runtime_error>);
static_assert(Accepted<std::error_code, std::error_condition, std::exception_ptr, std::nested_exception>);
static_assert(Accepted<std::source_location, std::type_index, std::stacktrace, std::stacktrace_entry, std::locale>);
static_assert(
    Accepted<std::strong_ordering, std::partial_ordering, std::complex<double>, std::valarray<int>, std::slice>);
static_assert(Accepted<std::mt19937, std::ranlux24, std::knuth_b, std::random_device, std::seed_seq, std::regex>);
static_assert(Accepted<std::normal_distribution<>, std::normal_distribution<>::param_type, std::dextents<int, 2>>);
static_assert(Accepted<std::ranges::min_max_result<int>, std::true_type, std::nullopt_t, std::default_sentinel_t>);
static_assert(Accepted<std::stringstream, std::ofstream, std::filebuf, std::streampos, std::unique_ptr<std::ostream>>);
static_assert(Refused<std::bad_expected_access<int*>, std::chrono::zoned_time<std::chrono::seconds, Cache*>>);

// Threads.
static_assert(Accepted<std::atomic<int>, std::atomic_flag, std::mutex, std::shared_mutex, std::condition_variable>);
static_assert(
    Accepted<std::latch, std::barrier<>, std::binary_semaphore, std::once_flag, std::jthread, std::thread::id>);
static_assert(Accepted<std::stop_token, std::stop_source, std::future<void>, std::shared_future<std::string>>);
static_assert(Refused<std::atomic<int*>, std::atomic<std::shared_ptr<int>>, std::atomic_ref<int>, std::future<int&>>);
static_assert(Refused<std::unique_lock<std::mutex>, std::shared_lock<std::shared_mutex>, std::scoped_lock<std::mutex>>);
static_assert(
    Refused<std::lock_guard<std::mutex>, std::stop_callback<std::function<void()>>, std::shared_future<int*>>);

// Callables and binders.
static_assert(Accepted<std::less<>, std::hash<int>, decltype(std::mem_fn(&Cache::add)), decltype(std::views::take(1))>);
static_assert(Accepted<decltype(std::bind_front(&Cache::add, Cache())), decltype(std::not_fn(PlainLambda()))>);
static_assert(Accepted<decltype(std::bind(&Cache::add, Cache(), std::placeholders::_1))>);
static_assert(Refused<std::function<void()>, std::move_only_function<void()>, std::packaged_task<int()>, std::any>);
static_assert(
    Refused<decltype(std::bind_front(&Cache::add, std::declval<Cache*>())), decltype(std::ref(capturing_lambda))>);
static_assert(Refused<decltype(std::bind(capturing_lambda, 1, 2)), decltype(std::not_fn(capturing_lambda))>);
static_assert(Refused<decltype(std::views::take(1) | std::views::filter(capturing_lambda))>);
static_assert(Refused<std::coroutine_handle<>, std::generator<int>, std::default_searcher<const char*>>);

// Views, iterators and whatever else borrows.
static_assert(Refused<std::span<const int>, std::span<int, 2>, std::mdspan<int, std::dextents<int, 2>>>);
static_assert(Refused<std::ranges::subrange<int*>, std::ranges::ref_view<Numbers>, std::ranges::iota_view<int, int>>);
static_assert(Refused<decltype(std::declval<Numbers&>() | std::views::reverse), std::ranges::empty_view<int>>);
static_assert(Refused<Numbers::iterator, std::map<int, int>::const_iterator, std::move_iterator<int*>>);
static_assert(Refused<std::back_insert_iterator<Numbers>, std::ostream_iterator<int>, std::move_sentinel<int*>>);
static_assert(Refused<std::filesystem::directory_iterator, std::set<int>::insert_return_type, std::from_chars_result>);
static_assert(Refused<std::vector<bool>::reference, std::bitset<8>::reference, std::slice_array<int>>);
static_assert(Refused<decltype(std::valarray<int>() + 1), std::smatch, std::csub_match, std::sregex_iterator>);
static_assert(Refused<std::spanstream, std::spanbuf, std::osyncstream, std::format_args, std::format_string<int>>);
static_assert(Refused<std::reference_wrapper<int>, std::out_ptr_t<std::unique_ptr<int>, int*>>);

// Classes that derive from those.
static_assert(Refused<Name, Heir<std::string_view>, Heir<std::span<int>>, Heir<std::reference_wrapper<int>>>);
static_assert(Refused<Heir<std::function<void()>>, Heir<std::move_only_function<void()>>, Heir<std::any>>);
static_assert(Refused<Heir<std::shared_ptr<int>>, Heir<std::weak_ptr<int>>, Heir<std::pmr::string>>);
static_assert(Accepted<Heir<std::string>, Heir<std::runtime_error>, Heir<std::shared_ptr<const int>>, Settings>);

// Shared data may point into itself, but a handle's const calls would still reach its loop.
template <class T>
using Shared = std::shared_ptr<const T>;
static_assert(Sendable<std::unique_ptr<Incomplete>>);
static_assert(Accepted<Shared<Incomplete>, Shared<void>, Shared<int[]>, SharedList>);
static_assert(Accepted<Shared<std::string>, std::weak_ptr<const int>, std::shared_ptr<std::atomic<long>>>);
static_assert(Accepted<Shared<Field<std::string_view>>, Shared<Settings>, Shared<Pool>, Shared<LoopHandle>>);
static_assert(Refused<std::shared_ptr<int>, std::shared_ptr<void>, std::weak_ptr<int>, Shared<Timer>>);
static_assert(Refused<Shared<Field<Promise<int>>>, Shared<std::shared_ptr<Timer>>, Shared<std::expected<int, Timer>>>);
static_assert(Refused<Shared<IntPort>, Shared<IntPort[]>, Shared<Request>, Shared<Heir<IntPort>>, PortList>);
static_assert(Refused<Shared<std::vector<IntPort>>, Shared<std::unique_ptr<IntPort>>, std::weak_ptr<const IntPort>>);
static_assert(Refused<std::shared_future<IntPort>>);

// Rondo.
static_assert(Accepted<IntPort, Pool, LoopHandle, KeepAlive, LoopThread, LinkedStopSource, Result<void>, Phase>);
static_assert(Accepted<Error, AggregateError, ChannelOptions, BroadcastOptions>);
static_assert(Refused<Promise<int>, Resolver<int>, Timer, Immediate, TaskGroup, Emitter<int>>);
static_assert(Refused<Semaphore, Semaphore::Permit, Worker<int, int>, BroadcastChannel<int>>);
static_assert(Refused<LoopOptions, WorkerOptions, PoolOptions, perf::StallReports>);  // for their std::function
static_assert(Accepted<fs::Stats, fs::Entry, fs::Recursive, net::Address, net::Binding, net::DetachedSocket>);
static_assert(Refused<fs::File, Stream, net::Socket, net::Server, net::UdpSocket, Process>);
static_assert(Accepted<net::Datagram, ProcessOptions, ProcessResult, ExitStatus>);
static_assert(Accepted<perf::Metrics, perf::Histogram, perf::Holder, perf::Stall>);
#if __has_include(<rondo/tls.hpp>)
static_assert(Accepted<tls::Identity, tls::ClientOptions, tls::ServerOptions, tls::Info>);
#endif
#if __has_include(<rondo/http.hpp>)
static_assert(Accepted<http::Options, http::Response>);
static_assert(Refused<http::Header, http::BodyWriter> && !Sendable<http::Request>);
#endif
#if __has_include(<rondo/nats.hpp>)
static_assert(Accepted<nats::Function<int(int)>, nats::Options, nats::CallOptions, nats::ServeOptions>);
static_assert(Refused<nats::Connection, nats::RemotePool, nats::Service, nats::BroadcastChannel<int>>);
#endif

#if __cplusplus > 202302L
static_assert(Accepted<std::inplace_vector<int, 2>, std::indirect<int>, std::polymorphic<Cache>, std::text_encoding>);
static_assert(Accepted<std::philox4x32, std::simd::vec<int>, std::simd::mask<int>, std::constant_wrapper<1>>);
static_assert(Accepted<decltype(std::bind_front<&Cache::add>(Cache())), decltype(std::not_fn<PlainLambda{}>())>);
static_assert(Refused<std::inplace_vector<int*, 2>, std::indirect<Timer>, std::polymorphic<Name>, std::optional<int&>>);
static_assert(Refused<std::function_ref<void()>, std::copyable_function<void()>, Heir<std::copyable_function<void()>>>);
static_assert(Refused<decltype(std::bind_front<&Cache::add>(std::declval<Cache*>()))>);
#endif

// Private members, which only reflection shows.
template <class T>
class Keeps {
 public:
  Keeps();

 private:
  [[maybe_unused]] T member_;
};
template <class T>
class Frees {
 public:
  Frees();
  ~Frees();

 private:
  [[maybe_unused]] T member_;
};
class DefaultDestructor {
 public:
  virtual ~DefaultDestructor() = default;

 private:
  [[maybe_unused]] int* member_;
};
class PrivateBase : std::string_view {};
class Recursive {
  std::vector<Recursive> children_;
  std::shared_ptr<Recursive> parent_;
};
union Either {
  int number;
  int* pointer;
};
struct Wide {
  int numbers[64];
  int* pointer;
};

#ifdef RONDO_TEST_REFLECTION
constexpr bool reflection = true;
#else
constexpr bool reflection = false;
#endif

template <class... Ts>
concept FineAsAMember = All<true, Keeps<Ts>..., Frees<Ts>...>;
template <class... Ts>
concept FineWithADestructor = All<!reflection, Keeps<Ts>...> && All<true, Frees<Ts>...>;
template <class... Ts>
concept FineNowhere = All<!reflection, Keeps<Ts>..., Frees<Ts>...>;

static_assert(FineAsAMember<int, std::string, std::mutex, IntPort, Pool, Counter, Frees<int*>, Recursive>);
static_assert(FineAsAMember<std::shared_ptr<int>, std::function<void()>, std::any, CapturingLambda>);
static_assert(FineAsAMember<std::unique_ptr<Incomplete>, std::unique_ptr<std::FILE, int (*)(std::FILE*)>>);
static_assert(
    FineWithADestructor<int*, std::vector<int*>, Field<int*>, Either, Numbers::iterator, std::coroutine_handle<>>);
static_assert(
    FineNowhere<int&, std::reference_wrapper<int>, std::string_view, std::vector<std::span<int>>, Keeps<int*>>);
static_assert(FineNowhere<Timer, Field<Promise<int>>, std::shared_ptr<Timer>, std::unique_ptr<Timer, Ignore>>);
static_assert(FineNowhere<std::shared_ptr<IntPort>, std::unique_lock<std::mutex>, std::pmr::string>);
static_assert(
    All<!reflection, DefaultDestructor, PrivateBase, Either, Wide, Shared<Keeps<Timer>>, Shared<Keeps<IntPort>>>);
static_assert(All<true, Shared<Keeps<std::string_view>>>);

// The same walk tells what can really be copied.
static_assert(detail::Copyable<std::expected<void, std::string>> && detail::Copyable<Shared<std::unique_ptr<int>>>);
static_assert(detail::Copyable<std::shared_future<std::unique_ptr<int>>>);
static_assert(!detail::Copyable<std::expected<int, std::vector<std::unique_ptr<int>>>>);

}  // namespace rondo::sendable_cases
