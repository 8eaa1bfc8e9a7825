// Strimzi's, KubeBlocks', Kruise's and Rook's kinds of pod set.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/base/text.h"
#include "common/profiles/pod_sets/pod_set.h"

namespace ballast::profiles {
namespace {

constexpr kube::Resource kStrimziPodSets{"core.strimzi.io/v1", "strimzipodsets", "StrimziPodSet"};
constexpr kube::Resource kBetaStrimziPodSets{"core.strimzi.io/v1beta2", "strimzipodsets", "StrimziPodSet"};
constexpr kube::Resource kKafkas{"kafka.strimzi.io/v1", "kafkas", "Kafka"};
constexpr kube::Resource kBetaKafkas{"kafka.strimzi.io/v1beta2", "kafkas", "Kafka"};
constexpr kube::Resource kInstanceSets{"workloads.kubeblocks.io/v1", "instancesets", "InstanceSet"};
constexpr kube::Resource kAlphaInstanceSets{"workloads.kubeblocks.io/v1alpha1", "instancesets", "InstanceSet"};
constexpr kube::Resource kKruiseSets{"apps.kruise.io/v1beta1", "statefulsets", "StatefulSet"};
constexpr kube::Resource kCephClusters{"ceph.rook.io/v1", "cephclusters", "CephCluster"};

constexpr std::string_view kStrimziCluster = "strimzi.io/cluster";
constexpr std::string_view kStrimziBroker = "strimzi.io/broker-role";
constexpr std::string_view kStrimziController = "strimzi.io/controller-role";
constexpr std::string_view kMonitorApp = "rook-ceph-mon";

// It only carries annotations for its pod sets.
class Kafka final : public OperatorObject {
 public:
  using OperatorObject::OperatorObject;
  std::vector<Draft> Drafts() const override { return {}; }
  void Describe(const Facts& /*facts*/, rules::Reading& /*reading*/) const override {}
};

// One node pool. A cluster's brokers are one group and its controllers another, so a node with both roles is in both.
class StrimziPodSet final : public PodSet {
 public:
  using PodSet::PodSet;
  StrimziPodSet(const kube::Resource& resource, JsonView json) : PodSet(resource, json) {
    const JsonView pods = json["spec"]["pods"];
    seats.emplace();
    for (const JsonView each : pods.Items()) {
      kube::Pod pod = kube::ParsePod(each);
      seats->push_back({std::move(pod.name), std::move(pod.claims)});
    }
    shape.replicas = static_cast<int>(seats->size());
    const kube::Object first = kube::ParseAnnotated(pods.At(0));
    shape.pod_labels = first.labels;
    shape.pod_annotations = first.annotations;
  }

  std::vector<Draft> Drafts() const override {
    // Connect and MirrorMaker keep their state in Kafka.
    if (shape.pod_labels.Find("strimzi.io/kind").value_or("Kafka") != "Kafka" || shape.replicas == 0) return {};
    if (!Shares()) return PodSet::Drafts();
    std::vector<Draft> drafts;
    for (const auto& [role, suffix] : {std::pair(kStrimziBroker, "-brokers"), {kStrimziController, "-controllers"}}) {
      if (!Has(role)) continue;
      kube::LabelSelector selector = kube::LabelSelector::Equals({{kStrimziCluster, Cluster()}, {role, "true"}});
      // In the order in which it is read back, so that the two compare equal.
      std::ranges::sort(selector.requirements);
      drafts.push_back({Cluster() + suffix, {.selector = std::move(selector)}});
    }
    return drafts;
  }

  // ZooKeeper's pods have no role.
  bool Shares() const override { return !Cluster().empty() && (Has(kStrimziBroker) || Has(kStrimziController)); }
  std::vector<OperatorRef> Parents() const override { return {{kKafkas, Cluster()}, {kBetaKafkas, Cluster()}}; }

  Needs NeedsOf(const api::GroupSpec& spec, Needs /*listed*/) const override {
    const bool votes = shape.pod_labels.Get(kNameLabel) == "zookeeper" ||
                       (spec.selector && RequiredLabels(*spec.selector).Has(kStrimziController));
    return votes ? Needs::kMajority : Needs::kShards;
  }

  void Enrol(const Facts& facts, rules::Reading& reading) const override {
    PodSet::Enrol(facts, reading);
    // Brokers take no vote, so one of a pair may go.
    const bool pair = facts.needs == Needs::kShards && reading.PlannedVoters() <= 2;
    reading.min_healthy = pair ? api::MinHealthy{1} : api::MinHealthy();
  }

 private:
  std::string Cluster() const { return std::string(shape.pod_labels.Get(kStrimziCluster)); }
  bool Has(std::string_view role) const { return shape.pod_labels.Get(role) == "true"; }
};

class InstanceSet final : public PodSet {
 public:
  using PodSet::PodSet;
  InstanceSet(const kube::Resource& resource, JsonView json) : PodSet(resource, json) {
    const JsonView spec = json["spec"];
    if (spec["stop"].IsTrue()) shape.replicas = 0;
    for (const JsonView role : spec["roles"].Items()) {
      // The older version has every role vote by default, also a standby's.
      const bool votes = role["participatesInQuorum"].IsTrue();
      votes_by_role_[role["name"].String()] = votes;
      has_quorum_ = has_quorum_ || votes;
    }
    const auto chosen = [](JsonView ordinals) { return ordinals["ranges"].At(0) || ordinals["discrete"].At(0); };
    if (spec["instances"].At(0) || spec["flatInstanceOrdinal"].IsTrue() || chosen(spec["ordinals"]) ||
        chosen(spec["defaultTemplateOrdinals"]))
      return;
    const std::vector<std::string_view> listed = spec["offlineInstances"].Texts();
    const std::set<std::string_view> offline(listed.begin(), listed.end());
    Number(0, [&](std::int64_t ordinal) { return offline.contains(fmt::format("{}-{}", name, ordinal)); });
  }

  Needs NeedsOf(const api::GroupSpec& /*spec*/, Needs listed) const override {
    if (has_quorum_) return std::min(listed, Needs::kMajority);
    return listed == Needs::kUnknown && !votes_by_role_.empty() ? Needs::kStandbys : listed;
  }

  void Enrol(const Facts& facts, rules::Reading& reading) const override {
    PodSet::Enrol(facts, reading);
    // Where the members are asked, they say who votes.
    if (!has_quorum_ || AsksMembers(facts)) return;
    for (rules::Member& member : reading.members) {
      const auto role = votes_by_role_.find(member.pod ? member.pod->labels.Get("kubeblocks.io/role") : "");
      if (role == votes_by_role_.end() || role->second || member.scaled_away) continue;
      member.votes = false;
      --*reading.desired_voters;
    }
  }

 private:
  std::map<std::string, bool, std::less<>> votes_by_role_;
  bool has_quorum_ = false;
};

class KruiseSet final : public PodSet {
 public:
  using PodSet::PodSet;
  KruiseSet(const kube::Resource& resource, JsonView json) : PodSet(resource, json) {
    // Each is a number, or a range such as "3-5".
    std::vector<std::pair<std::int64_t, std::int64_t>> reserved;
    for (const JsonView each : json["spec"]["reserveOrdinals"].Items()) {
      const std::vector<std::string> ends = Split(each.IsString() ? each.String() : each.Dump(), '-');
      if (!ends.empty()) reserved.emplace_back(ParseInt(ends.front()).value_or(-1), ParseInt(ends.back()).value_or(-1));
    }
    std::ranges::sort(reserved);
    auto range = reserved.begin();
    Number(shape.first_ordinal, [&](std::int64_t ordinal) {
      while (range != reserved.end() && range->second < ordinal) ++range;
      return range != reserved.end() && range->first <= ordinal;
    });
  }
};

// Ceph's monitors. Each has a Deployment of its own, and first a canary, whose node Rook then gives it.
class Monitors final : public PodSet {
 public:
  Monitors(const kube::Resource& resource, JsonView json)
      : PodSet(resource, json), external_(json["spec"]["external"]["enable"].IsTrue()) {
    const int count = api::ParseCount(json["spec"]["mon"]["count"]).value_or(0);
    Define(count > 0 ? count : 3);
  }
  Monitors(const OperatorRef& ref, std::span<const kube::PodPtr> pods) : PodSet(ref, pods) {
    std::set<std::string_view> ids;
    for (const kube::PodPtr& pod : pods) ids.insert(Id(*pod));
    Define(static_cast<int>(ids.size()));
  }

  std::vector<Draft> Drafts() const override {
    if (external_) return {};
    return {{std::string(kMonitorApp), {.selector = shape.selector}}};
  }

  Needs NeedsOf(const api::GroupSpec& /*spec*/, Needs /*listed*/) const override { return Needs::kMajority; }

  void Enrol(const Facts& facts, rules::Reading& reading) const override {
    reading.desired_voters = shape.replicas;
    for (rules::Member& member : reading.members) {
      const kube::Pod& pod = *member.pod;
      if (IsCanary(pod)) {
        member.health = rules::Health::kSettingUp;
        for (const kube::PodPtr& other : facts.pods) {
          if (!IsCanary(*other) && Id(*other) == Id(pod)) member.name = other->name;
        }
      } else if (pod.AwaitsNode() && pod.node_rules && pod.node_rules->Mentions(std::string(kube::kHostnameLabel))) {
        // Its data is on the node that it names. Keeping it from there would keep it down for good.
        member.votes = false;
      }
    }
  }

 private:
  static std::string_view Id(const kube::Pod& pod) { return pod.labels.Find("mon").value_or(pod.name); }
  static bool IsCanary(const kube::Pod& pod) { return pod.labels.Has("mon_canary"); }

  void Define(int count) {
    shape.replicas = count;
    shape.pod_labels = {{"app", kMonitorApp}};
    shape.selector = kube::LabelSelector::Equals(shape.pod_labels);
  }

  bool external_ = false;
};

template <class T>
OperatorKind KindOf(const kube::Resource& resource) {
  return {resource,
          [resource](JsonView json) -> OperatorObjectPtr { return std::make_shared<const T>(resource, json); }};
}

}  // namespace

std::vector<OperatorKind> PodSetKinds() {
  return {KindOf<StrimziPodSet>(kStrimziPodSets),
          KindOf<StrimziPodSet>(kBetaStrimziPodSets),
          KindOf<Kafka>(kKafkas),
          KindOf<Kafka>(kBetaKafkas),
          KindOf<InstanceSet>(kInstanceSets),
          KindOf<InstanceSet>(kAlphaInstanceSets),
          KindOf<KruiseSet>(kKruiseSets),
          KindOf<Monitors>(kCephClusters)};
}

std::optional<OperatorRef> PodSetOf(const kube::Pod& pod) {
  const std::string_view owner = pod.owner_kind.View();
  if (owner == kube::kReplicaSets.kind && pod.labels.Get("app") == kMonitorApp)
    return OperatorRef{kCephClusters, std::string(pod.labels.Find("app.kubernetes.io/part-of").value_or("rook-ceph"))};
  if (owner.starts_with("StrimziPodSet.core.strimzi.io/"))
    return OperatorRef{kStrimziPodSets, std::string(pod.owner_name.View())};
  if (owner.starts_with("StatefulSet.apps.kruise.io/"))
    return OperatorRef{kKruiseSets, std::string(pod.owner_name.View())};
  if (owner.starts_with("InstanceSet.workloads.kubeblocks.io/"))
    return OperatorRef{kInstanceSets, std::string(pod.owner_name.View())};
  // With enableInstanceAPI, an Instance stands between the two.
  if (const auto set = pod.labels.Find("workloads.kubeblocks.io/instance");
      set && owner.starts_with("Instance.workloads.kubeblocks.io/"))
    return OperatorRef{kInstanceSets, std::string(*set)};
  return std::nullopt;
}

PodSetPtr StandInFor(const OperatorRef& ref, std::span<const kube::PodPtr> pods) {
  if (ref.kind == kStrimziPodSets) return std::make_shared<const StrimziPodSet>(ref, pods);
  if (ref.kind == kCephClusters) return std::make_shared<const Monitors>(ref, pods);
  return std::make_shared<const PodSet>(ref, pods);
}

}  // namespace ballast::profiles
