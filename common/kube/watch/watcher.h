#pragma once

#include <optional>
#include <string>
#include <thread>

#include "common/base/clock.h"
#include "common/base/mutex.h"
#include "common/kube/client.h"

namespace ballast::kube {

struct WatchOptions {
  Scope scope;
  // The kind's CRD may be absent. It then reads as empty, until the CRD appears.
  bool optional = false;
  // HTTP/1.1 has no pings, so only the end of a watch proves that a silent connection was alive.
  enum class Pace {
    kAlert,  // renewed every 8 to 12 s: a stall shows within 18 s
    kQuiet,  // renewed every 5 to 10 min: a stall shows as a silence without a bookmark
  } pace = Pace::kAlert;
  // A smaller scope to list, for a sink that only needs a version to watch from.
  std::optional<Scope> list_instead;
  Duration longest_silence = 90s;
};

// Receives what a Watcher reads, on the watcher's thread.
class WatchSink {
 public:
  virtual ~WatchSink() = default;
  // A list that fails is begun again without being finished.
  virtual void BeginList() = 0;
  virtual void Listed(JsonView object) = 0;
  virtual void FinishList() = 0;
  virtual void Changed(JsonView object) = 0;
  virtual void Deleted(JsonView object) = 0;
};

// Lists, then watches, for ever, on its own thread. Start and Stop belong to the owner; the rest is thread-safe.
// While the kind's CRD is absent it watches for the CRD.
class Watcher {
 public:
  Watcher(Client client, WatchOptions options, WatchSink& sink)
      : client_(std::move(client)), options_(std::move(options)), sink_(sink) {}

  void Start();
  void Stop() { thread_ = {}; }

  // An error, with the cause, whenever the sink may be behind the server by more than the pace allows.
  Status Health() const;
  // Whether the sink has had a whole list.
  bool Synced() const;
  // Whether the first list has neither ended nor failed yet.
  bool Starting() const;
  // Whether the kind exists on the server.
  bool Served() const;
  // Whether the first list has ended, well or badly.
  bool Tried() const;

  // Whether the sink is known to have every change from before `time`.
  bool CaughtUpWith(MonoTime time) const;
  // Makes CaughtUpWith(now) true in about a second, where it would take until the next renewal has run its course.
  void Hurry();

 private:
  void Run(const std::stop_token& stop);
  Status List(const Client& client);
  Status Watch(const std::stop_token& stop);
  void AwaitDefinition(const Client& client) const;
  void Report(const Status& status);

  const Client client_;
  const WatchOptions options_;
  WatchSink& sink_;

  std::optional<std::string> version_;  // unset when a list is due; only the watcher's thread touches it

  mutable Mutex mutex_;
  bool synced_ GUARDED_BY(mutex_) = false;
  bool served_ GUARDED_BY(mutex_) = false;
  MonoTime next_word_due_ GUARDED_BY(mutex_);
  MonoTime caught_up_with_ GUARDED_BY(mutex_);
  std::stop_source hurry_ GUARDED_BY(mutex_);
  std::optional<Error> problem_ GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace ballast::kube
