#pragma once

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include "common/api/replica_group.h"
#include "common/kube/events.h"

namespace ballast::extender {

// Turns each stored change of a switchover, repair or rollout into events, logs and metrics. Thread-safe.
class OperationEvents {
 public:
  OperationEvents(kube::EventRecorder& events, prometheus::Registry& registry);

  void Announce(const api::ReplicaGroup& before, const api::ReplicaGroup& after);

 private:
  void AnnounceEnd(const api::ReplicaGroup& before, const api::Attempt& attempt);
  void AnnounceEnd(const api::ReplicaGroup& before, const api::EndedOperation& ended);
  // Logs it, and records an event whose reason joins the two words: "RepairStarted".
  void Tell(const api::ReplicaGroup& group, std::string_view kind, std::string_view what, const std::string& message);

  kube::EventRecorder& events_;
  prometheus::Family<prometheus::Counter>& attempts_;
  prometheus::Family<prometheus::Histogram>& durations_;
  prometheus::Family<prometheus::Counter>& operations_;
};

}  // namespace ballast::extender
