#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/profiles/round.h"

// As much of MySQL's and MariaDB's client protocol as a probe needs. Their own library cannot be held to a probe's
// bounds: it dials by itself, takes certificates only from files, and loads the plugin that the server names.
namespace ballast::profiles {

struct SqlRow {
  std::map<std::string, std::string, std::less<>> values;  // by column; a NULL is left out

  // Empty for a NULL, and for a column that is not there.
  std::string_view operator[](std::string_view column) const;
  // None unless it is a whole number from 0 to a billion.
  std::optional<int> Count(std::string_view column) const;
};

// One login to one member, within one deadline. The password itself travels only inside TLS, or encrypted to the
// server's RSA key. No file is ever sent. Errors are already quoted, and one from the server is kDeclined.
class SqlSession {
 public:
  static Result<SqlSession> Open(const Members& members, const api::ReplicaGroup& group, const kube::Pod& pod,
                                 const Credentials& credentials, Duration timeout = 2s);
  SqlSession(SqlSession&&) = default;
  // Says goodbye, since a server logs each connection that just ends.
  ~SqlSession();

  // No rows for a statement that gives none.
  Result<std::vector<SqlRow>> Query(std::string_view statement);

 private:
  SqlSession(std::unique_ptr<Wire> wire, const Credentials& credentials)
      : wire_(std::move(wire)), credentials_(credentials) {}

  Status LogIn();
  Status Authenticate(std::string method, std::string nonce);
  Status SendPassword(std::string_view nonce);
  Result<std::vector<SqlRow>> ReadRows();
  Status Send(std::string_view payload);
  // Never empty. The server's error packet is an error.
  Result<std::string> Receive();

  std::unique_ptr<Wire> wire_;
  const Credentials& credentials_;
  std::string received_;
  std::uint8_t sequence_ = 0;
  bool logged_in_ = false;
};

// As AskInRound, but without a login it connects to nobody: a server blocks a host whose handshakes keep breaking off.
Report AskOverSql(const Facts& facts, const Members& members, std::span<const api::LoginKeys> logins,
                  const std::function<Report(const Round&)>& ask);

}  // namespace ballast::profiles
