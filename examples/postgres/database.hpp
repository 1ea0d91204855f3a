// PostgreSQL on a loop, through libpq's asynchronous calls.
#pragma once

#include <libpq-fe.h>

#include <memory>
#include <rondo/promise.hpp>
#include <rondo/semaphore.hpp>
#include <string>
#include <vector>

using Row = std::vector<std::string>;
using Connection = std::unique_ptr<PGconn, decltype(&PQfinish)>;

// Up to `connections` queries run at once, and the rest wait their turn. It must outlive its queries.
class Database {
 public:
  // libpq takes what `address` leaves out from PGHOST and its other variables. It blocks to look up a host's name.
  Database(std::string address, int connections) : address_(std::move(address)), turns_(connections) {}

  // Rejects with the server's message.
  rondo::Promise<std::vector<Row>> query(std::string sql);

 private:
  std::string address_;
  rondo::Semaphore turns_;
  std::vector<Connection> idle_;
};
