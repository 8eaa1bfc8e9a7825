#include "tests/fuzz/targets.h"

#include <stdexcept>

#include "agent/mounts/kubelet_path.h"
#include "agent/rules/resize.h"
#include "common/api/replica_group.h"
#include "common/api/scheduling_class.h"
#include "common/kube/quantity.h"
#include "common/kube/watch/watch_stream.h"
#include "common/rules/quorum/override.h"
#include "extender/admission/pod_patch.h"
#include "extender/admission/review.h"
#include "extender/scheduler/protocol.h"
#include "tests/fuzz/replies.h"

namespace ballast::fuzz {
namespace {

void RequireJson(const std::string& reply) {
  const auto parsed = JsonDocument::Parse(reply);
  Require(parsed || parsed.error().message.find("nested") != std::string::npos, "a reply is JSON");
}

void Quantity(std::string_view input) {
  const auto bytes = kube::ParseQuantity(input);
  if (bytes) Require(*kube::ParseQuantity(kube::FormatQuantity(*bytes)) == *bytes, "a quantity survives printing");
}

void Durations(std::string_view input) {
  if (const auto duration = ParseDuration(input))
    Require(*ParseDuration(FormatDuration(*duration)) == *duration, "a duration survives printing");
  const auto time = ParseTime(input);
  // An offset can carry a time out of the four-digit years.
  if (time && !input.starts_with("0000") && !input.starts_with("9999"))
    Require(ParseTime(FormatMicroTime(*time)) == time, "a time survives printing");
}

// One value a line, in the order of the keys.
void Annotations(std::string_view input) {
  using namespace resize;
  kube::Labels annotations;
  for (const std::string_view key :
       {kLimitKey, kThresholdKey, kIncreaseKey, kInodesThresholdKey, kRoundToKey, kMinIncreaseKey, kLeadTimeKey,
        kCooldownKey, kMinFreeInodesKey, kPreviousCapacityKey, kLastResizeKey}) {
    const std::string_view value = input.substr(0, input.find('\n'));
    annotations.Set(key, value);
    input.remove_prefix(std::min(value.size() + 1, input.size()));
  }
  const StorageClass storage_class{"any", {{kEnabledKey, "true"}}, true};
  const Policy policy = ReadPolicy(annotations, &storage_class, false);
  const Decision decision = Decide({true, false, GiB(10), GiB(10)}, policy,
                                   {.usage = Usage{GiB(10), {}, GiB(10), Inodes{1000, 5}}, .now = WallTime(500'000h)});
  if (decision.state == State::kResize)
    Require(decision.request > GiB(10) && decision.request <= policy.limit, "a request grows within its limit");
}

void Watch(std::string_view input) {
  const auto events = [input](std::size_t piece) {
    std::string seen;
    kube::WatchStream stream([&](kube::EventType, JsonView object) {
      seen += kube::ParsePod(object).name + kube::ParseNode(object).name + kube::ParseStatefulSet(object).name +
              kube::ParseBudget(object).name + api::ParseReplicaGroup(object).problem.value_or("") +
              api::ParseSchedulingClass(object).problem.value_or("") + ";";
    });
    for (std::size_t at = 0; at < input.size(); at += piece) {
      if (const Status fed = stream.Feed(input.substr(at, piece)); !fed) return seen + fed.error().message;
    }
    return seen;
  };
  Require(events(7) == events(input.size() + 1), "events do not depend on how the bytes arrive");
}

void KubeletPath(std::string_view input) {
  const auto path = agent::ParseVolumePath("/k/pods", input);
  if (!path) return;
  Require(input.starts_with("/k/pods/" + path->pod_uid + "/"), "a volume is below its pod");
  Require(!path->volume.empty() && path->volume.find('/') == std::string::npos, "a volume has a name");
}

void SchedulerRequest(std::string_view input) {
  using namespace extender;
  if (const auto request = ParseNodesRequest(input)) {
    Filtered filtered{std::vector(request->names.size(), Filtered::kPasses),
                      {{rules::Reason::kDomainFull, request->pod->name}}};
    for (std::size_t i = 0; i < filtered.outcomes.size(); i += 2) filtered.outcomes[i] = 0;
    RequireJson(FilterReply(*request, filtered));
    RequireJson(PrioritizeReply(*request, filtered.outcomes));
  }
  if (const auto request = ParsePreemptRequest(input)) RequireJson(PreemptReply(request->candidates));
}

// The review's options stand in for a class.
void AdmissionRequest(std::string_view input) {
  const auto review = extender::ParseReview(input);
  if (!review) return;
  const kube::Pod pod = kube::ParsePod(review->object);
  const auto patch = extender::PodPatch(review->object, {{review->document["request"]["options"].Dump()},
                                                         kube::LabelSelector::Equals(pod.labels),
                                                         {"zone"},
                                                         "ours",
                                                         {{"a", "b"}}});
  if (patch && !patch->empty()) RequireJson(*patch);
  RequireJson(extender::ReviewReply(*review, {429, rules::ReadOverride(pod, nullptr, {}).Advice("it")}));
}

}  // namespace

void Require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

const std::map<std::string, FuzzTarget>& Targets() {
  static const std::map<std::string, FuzzTarget> kTargets{{"admission-request", AdmissionRequest},
                                                          {"annotations", Annotations},
                                                          {"application-profile", ApplicationProfile},
                                                          {"durations", Durations},
                                                          {"kubelet-path", KubeletPath},
                                                          {"mongodb-wire", MongoDbWire},
                                                          {"probe-reply", ProbeReply},
                                                          {"nats-wire", NatsWire},
                                                          {"quantity", Quantity},
                                                          {"scheduler-request", SchedulerRequest},
                                                          {"sql-wire", SqlWire},
                                                          {"valkey-wire", ValkeyWire},
                                                          {"watch", Watch}};
  return kTargets;
}

}  // namespace ballast::fuzz
