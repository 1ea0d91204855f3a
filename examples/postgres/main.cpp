// Runs each line of standard input as a query, four at a time, and prints the rows of each as soon as it has finished.
// A row begins with the number of its query's line. Usage: postgres_queries [CONNECTION STRING] <queries
#include <format>
#include <rondo/rondo.hpp>

#include "database.hpp"

namespace {

using rondo::Promise;

Promise<void> run_and_print(Database& database, int number, std::string sql, int& exit_code) {
  const rondo::Result<std::vector<Row>> rows = co_await database.query(std::move(sql)).settled();
  if (!rows) {
    exit_code = 1;
    co_return co_await rondo::standard_error().write(std::format("line {}: {}", number, rondo::describe(rows.error())));
  }
  std::string text;
  for (const Row& row : *rows) {
    text += std::to_string(number);
    for (const std::string& value : row) text += '\t' + value;
    text += '\n';
  }
  co_await rondo::standard_output().write(std::move(text));
}

Promise<int> run_queries(std::string address) {
  Database database(std::move(address), 4);
  const rondo::Semaphore backlog(64);  // so that a long input is not read far ahead
  int exit_code = 0;
  rondo::TaskGroup queries;
  const auto feed = [&](std::stop_token token) -> Promise<void> {
    int number = 0;
    while (auto sql = co_await rondo::standard_input().read_line(std::size_t{64} << 20U, token)) {
      ++number;
      auto permit = co_await backlog.acquire(token);
      queries.spawn([&, number, sql = *std::move(sql), permit = std::move(permit)] {
        return run_and_print(database, number, sql, exit_code);
      });
    }
  };
  queries.spawn(feed);
  co_await queries.join();
  co_return exit_code;
}

}  // namespace

int main(int argc, char** argv) {
  return rondo::run([&] { return run_queries(argc > 1 ? argv[1] : ""); });
}
