#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "tests/lab/cluster.h"
#include "tests/lab/relay.h"

namespace ballast::lab {

struct ApiCall {
  std::string method;
  std::string path;
  std::string query;
  MonoTime start;
  MonoTime end = MonoTime::max();  // when the latest piece of its reply was passed on, or the caller gave up
  int status = 0;                  // 0 without a reply

  // What nothing waits for: a lease, an event, a mark on a pod or claim, or looking for a kind that is not installed.
  bool IsHousekeeping() const;
};

// The length of the longest run of these calls in which each began after the last had ended. Calls that are made side
// by side are only sure to overlap under a delay.
int InSequence(std::vector<ApiCall> calls);

// Stands between Ballast's programs and the API server, and sees their calls. They speak plain HTTP/1.1 to it, one call
// at a time on each connection. For a delay alone, a Relay costs less.
class ApiProxy {
 public:
  explicit ApiProxy(const Cluster& cluster);

  // The administrator's, through this proxy.
  const std::string& Kubeconfig() const { return kubeconfig_; }
  void Delay(Duration delay) { network_.Delay(delay); }

  // Watches on this resource, such as "pods", stay open and say nothing, new ones included. Other calls on it pass.
  void StallWatches(const std::string& plural);
  // They then say all that they had held back.
  void ReleaseWatches(const std::string& plural);

  // Every call but watches since the last ForgetCalls, in the order of their start.
  std::vector<ApiCall> Calls() const;
  void ForgetCalls();
  // Whether only housekeeping has been under way for this long.
  bool QuietFor(Duration time) const;

 private:
  struct Exchange {
    std::string request;  // as far as its first line
    std::string watched;  // the resource, if it is a watch
    std::uint64_t number = 0;
    bool answered = false;
  };

  void Run(const std::stop_token& stop);
  void Serve(Descriptor accepted, const std::stop_token& stop);
  void Pass(const Descriptor& client, Exchange& exchange, const std::stop_token& stop);
  void NoteRequest(Exchange& exchange, std::string_view bytes);
  // False while the reply must be held back.
  bool NoteReply(Exchange& exchange, std::string_view bytes);

  Relay network_{{kApiPort}};
  const Listener listener_;
  const std::string kubeconfig_;
  mutable std::mutex mutex_;
  std::set<std::string> stalled_;
  std::map<std::uint64_t, ApiCall> calls_;
  std::uint64_t last_number_ = 0;
  std::jthread thread_;
};

}  // namespace ballast::lab
