#pragma once

#include <atomic>
#include <memory>
#include <stop_token>
#include <string>

#include "common/http/server.h"

namespace ballast::lab {

// A stand-in for an API server that holds more than a real one can on a small machine. It only serves lists and
// watches, of objects made up as they are asked for, so it is evidence of cost and never of correctness.
//
// Each group is a StatefulSet of three with claims and volumes, whose third pod is pending. Other pods fill up.
class GeneratedCluster {
 public:
  struct Size {
    int nodes = 0;
    int pods = 0;
    int groups = 0;
  };

  explicit GeneratedCluster(Size size);
  GeneratedCluster(const GeneratedCluster&) = delete;
  GeneratedCluster& operator=(const GeneratedCluster&) = delete;
  ~GeneratedCluster() { stop_.request_stop(); }

  int Port() const { return server_->Port(); }
  static std::string NodeName(int index);
  std::string Pod(int index, int version = 1) const;

  // 1,000 a second while on.
  void UpdatePods(bool on) { updating_ = on; }
  int PodUpdates() const { return updates_; }
  // Ends the pod watch with a 410. Every pod has changed in the list that follows.
  void ExpirePods() { ++list_version_; }
  bool PodsRelisted() const { return watched_version_ == list_version_; }

 private:
  http::Response WatchPods(const http::Request& request);
  http::Route Collection(int count, std::function<std::string(int)> make, bool pods = false);

  const Size size_;
  std::stop_source stop_;
  std::atomic<bool> updating_ = false;
  std::atomic<int> updates_ = 0;
  std::atomic<int> list_version_ = 1;
  std::atomic<int> watched_version_ = 0;
  MonoTime due_;  // of the next batch of updates
  std::unique_ptr<http::Server> server_;
};

}  // namespace ballast::lab
