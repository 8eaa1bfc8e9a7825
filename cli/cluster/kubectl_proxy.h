#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/base/pipe.h"
#include "common/base/process.h"
#include "common/http/client.h"
#include "common/kube/config.h"

namespace ballast::cli {

// Why kubectl cannot carry requests for this source, worded to follow "kubectl".
Problem KubectlObstacle(const kube::ConfigSource& source);

// A `kubectl proxy` on a Unix socket, in a folder that only this user can enter. Both go with this object, or with this
// program, however that ends. kubectl shares our terminal, so that the user can sign in.
class KubectlProxy {
 public:
  static Result<std::shared_ptr<KubectlProxy>> Start(const kube::ConfigSource& source);

  KubectlProxy(std::string folder, Pipe lifeline, Pipe output);
  ~KubectlProxy();

  // A kube::Client::Transport. Thread-safe.
  Result<http::Response> Carry(const http::Call& call, const std::function<bool(std::string_view)>& receive) const;

 private:
  std::string SocketPath() const { return folder_ + "/api"; }
  Status Launch(const kube::ConfigSource& source);
  Status AwaitListening();
  void TellSweeper(const std::string& process_id) const;

  const std::string folder_;
  Pipe lifeline_;  // to the sweeper, which acts when this closes
  const Pipe output_;
  std::optional<Process> sweeper_;
  std::optional<Process> kubectl_;
};

}  // namespace ballast::cli
