#pragma once

#include <functional>
#include <future>
#include <map>
#include <optional>
#include <string>

#include "agent/claims/objects.h"
#include "common/base/mutex.h"
#include "common/base/work_queue.h"
#include "common/kube/client.h"

namespace ballast::agent {

struct ClaimChange {
  struct Resize {
    Bytes request;
    Bytes filesystem_capacity;
    WallTime time;
  };

  std::optional<Resize> resize;
  Problem mark;  // none removes the annotation
  resize::Awaited awaited;
  std::optional<std::string> history;  // none leaves it as it is
};

// Patches claims in the background, each only if it is still the version that was judged. Thread-safe.
class ClaimWriter {
 public:
  // `finished` is called after each write.
  ClaimWriter(const kube::Client& client, std::function<void()> finished);
  ClaimWriter(const ClaimWriter&) = delete;
  ClaimWriter& operator=(const ClaimWriter&) = delete;
  ~ClaimWriter();

  std::future<Status> Write(const Claim& claim, const ClaimChange& change);

 private:
  struct Job {
    std::string patch;
    std::optional<kube::Object> grown;  // for a resize
    std::promise<Status> outcome;
  };

  WorkQueue::Outcome Send(const std::string& key);

  std::stop_source stop_;
  const kube::Client client_;
  const std::function<void()> finished_;
  Mutex mutex_;
  std::map<std::string, Job> jobs_ GUARDED_BY(mutex_);
  WorkQueue queue_;
};

}  // namespace ballast::agent
