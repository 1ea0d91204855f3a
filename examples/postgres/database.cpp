#include "database.hpp"

#include <rondo/combinators.hpp>
#include <rondo/readiness.hpp>
#include <stdexcept>

namespace {

using rondo::Promise;
using Answer = std::unique_ptr<PGresult, decltype(&PQclear)>;

void check(bool has_succeeded, const PGconn* connection) {
  if (!has_succeeded) throw std::runtime_error(PQerrorMessage(connection));
}

// libpq may close its socket and open another at any step, so it is asked for the number each time.
Promise<Connection> connect_to(std::string address) {
  Connection owned(PQconnectStart(address.c_str()), &PQfinish);
  PGconn* const connection = owned.get();
  for (auto step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK; step = PQconnectPoll(connection)) {
    check(PQstatus(connection) != CONNECTION_BAD, connection);
    const int fd = PQsocket(connection);
    co_await (step == PGRES_POLLING_READING ? rondo::wait_readable(fd) : rondo::wait_writable(fd));
  }
  check(PQsetnonblocking(connection, 1) == 0, connection);
  co_return owned;
}

// The server may be unable to read until its own output has been taken, so this waits for both directions.
Promise<void> send_query(PGconn* connection, std::string sql) {
  check(PQsendQuery(connection, sql.c_str()) == 1, connection);
  while (const int is_left = PQflush(connection)) {
    check(is_left == 1, connection);
    std::stop_source other;
    const int fd = PQsocket(connection);
    co_await rondo::race(rondo::wait_readable(fd, other.get_token()), rondo::wait_writable(fd, other.get_token()));
    other.request_stop();
    check(PQconsumeInput(connection) == 1, connection);
  }
}

// Empty after the last.
Promise<Answer> next_answer(PGconn* connection) {
  while (PQisBusy(connection) != 0) {
    co_await rondo::wait_readable(PQsocket(connection));
    check(PQconsumeInput(connection) == 1, connection);
  }
  co_return Answer(PQgetResult(connection), &PQclear);
}

void add_rows(const PGresult* answer, std::vector<Row>& rows) {
  switch (PQresultStatus(answer)) {
    case PGRES_EMPTY_QUERY:
    case PGRES_COMMAND_OK:
    case PGRES_TUPLES_OK: break;
    case PGRES_FATAL_ERROR: throw std::runtime_error(PQresultErrorMessage(answer));
    default: throw std::runtime_error("this example does not support COPY\n");
  }
  for (int index = 0; index < PQntuples(answer); ++index) {
    Row& row = rows.emplace_back();
    for (int column = 0; column < PQnfields(answer); ++column) row.emplace_back(PQgetvalue(answer, index, column));
  }
}

}  // namespace

// A connection is used again only after a success that left no transaction open.
Promise<std::vector<Row>> Database::query(std::string sql) {
  const auto permit = co_await turns_.acquire();
  if (idle_.empty()) idle_.push_back(co_await connect_to(address_));
  Connection connection = std::move(idle_.back());
  idle_.pop_back();

  co_await send_query(connection.get(), std::move(sql));
  std::vector<Row> rows;
  while (const Answer answer = co_await next_answer(connection.get())) add_rows(answer.get(), rows);
  if (PQtransactionStatus(connection.get()) == PQTRANS_IDLE) idle_.push_back(std::move(connection));
  co_return rows;
}
