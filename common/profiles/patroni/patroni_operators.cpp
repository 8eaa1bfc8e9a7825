#include "common/profiles/patroni/patroni_operators.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/json.h"

namespace ballast::profiles::patroni {
namespace {

constexpr kube::Resource kZalando{"acid.zalan.do/v1", "postgresqls", "postgresql"};
constexpr kube::Resource kCrunchy{"postgres-operator.crunchydata.com/v1beta1", "postgresclusters", "PostgresCluster"};
constexpr std::string_view kCrunchyPrefix = "postgres-operator.crunchydata.com/";
constexpr std::string_view kCrunchyCluster = "postgres-operator.crunchydata.com/cluster";
constexpr std::string_view kCrunchyData = "postgres-operator.crunchydata.com/data";
constexpr std::string_view kCrunchyInstance = "postgres-operator.crunchydata.com/instance";
constexpr std::string_view kTrigger = "postgres-operator.crunchydata.com/trigger-switchover";
constexpr std::string_view kOurTrigger = "ballast-";
// What spec.patroni.switchover was before Ballast's request, as JSON.
constexpr std::string_view kSavedSettings = "ballast.dev/saved-switchover";

class ZalandoCluster final : public OperatorObject {
 public:
  explicit ZalandoCluster(JsonView json)
      : OperatorObject(kZalando, json), instances_(api::ParseCount(json["spec"]["numberOfInstances"]).value_or(0)) {
    const std::string_view state = json["status"]["PostgresClusterStatus"].Text();
    if (state == "Creating" || state == "Updating") busy_ = fmt::format("the operator's status is {}", state);
  }

  std::vector<Draft> Drafts() const override {
    return {{name, {.selector = kube::LabelSelector::Equals({{"application", "spilo"}, {"cluster-name", name}})}}};
  }

  bool TakesRequests() const override { return false; }

  void Describe(const Facts& facts, rules::Reading& reading) const override {
    if (busy_) reading.handover.unsettled = busy_;
    // The operator may be set to hold the size within limits, which only the StatefulSet shows.
    if (facts.sets.empty()) reading.desired_voters = instances_;
  }

 private:
  int instances_;
  Problem busy_;
};

// The operator runs a switchover whenever the trigger annotation differs from the one in its status.
class CrunchyCluster final : public OperatorObject {
 public:
  explicit CrunchyCluster(JsonView json) : OperatorObject(kCrunchy, json, kCrunchyPrefix) {
    const JsonView spec = json["spec"];
    const JsonView status = json["status"];
    const JsonView switchover = spec["patroni"]["switchover"];
    for (const JsonView set : spec["instances"].Items()) instances_ += api::ParseCount(set["replicas"]).value_or(1);
    startup_instance_ = status["startupInstance"].Text();
    switchover_ = switchover.Dump();
    if (switchover["enabled"].IsTrue()) target_instance_ = switchover["targetInstance"].Text();

    if (switchover["enabled"].IsTrue() && !Trigger().empty() && Trigger() != status["patroni"]["switchover"].Text())
      busy_ = "the PostgresCluster has a switchover pending";
    for (const JsonView set : status["instances"].Items()) {
      if (set["updatedReplicas"].Int().value_or(0) < set["replicas"].Int().value_or(0))
        busy_ = "a rolling update is under way";
    }
    shut_down_ = spec["shutdown"].IsTrue();
    under_percona_ = static_cast<bool>(json["metadata"]["ownerReferences"].Find("kind", "PerconaPGCluster"));
    if (spec["paused"].IsTrue() || shut_down_) busy_ = "the PostgresCluster is paused or shut down";
  }

  std::vector<Draft> Drafts() const override {
    return {{name, {.selector = kube::LabelSelector::Equals({{kCrunchyCluster, name}, {kCrunchyData, "postgres"}})}}};
  }

  void Describe(const Facts& /*facts*/, rules::Reading& reading) const override {
    if (busy_) reading.handover.unsettled = busy_;
    reading.desired_voters = instances_;
    reading.stopping = shut_down_;
    reading.first_primary_is_a_race = startup_instance_.empty();
    reading.handover.promoting = "";
    for (rules::Member& member : reading.members) {
      const std::string_view instance = member.pod ? member.pod->labels.Get(kCrunchyInstance) : "";
      // Each instance is ordinal 0 of a StatefulSet of its own.
      member.likely_primary = !instance.empty() && instance == startup_instance_;
      if (!instance.empty() && Trigger().starts_with(kOurTrigger) && instance == target_instance_)
        reading.handover.promoting = member.name;
    }
    reading.handover.abortable = true;
    reading.handover.leftover = annotations.Has(kSavedSettings);
    if (under_percona_) reading.handover.unsupported = "its PerconaPGCluster would undo a request for a switchover";
    if (HasUsersTrigger()) {
      reading.handover.unsupported = fmt::format(
          "the PostgresCluster has your own {}, which would run again if Ballast replaced it and GitOps put it back. "
          "Remove that annotation, also from the manifest",
          kTrigger);
    }
  }

  std::optional<OperatorPatch> Request(const Facts& facts, const rules::Member& to) const override {
    Json patch;
    patch["metadata"]["annotations"] = {{kTrigger, std::string(kOurTrigger) + FormatMicroTime(facts.now)},
                                        {kSavedSettings, annotations.Find(kSavedSettings).value_or(switchover_)}};
    patch["spec"]["patroni"]["switchover"] = {
        {"enabled", true}, {"type", "Switchover"}, {"targetInstance", to.pod->labels.Get(kCrunchyInstance)}};
    return MergePatch(Dump(patch));
  }

  std::optional<OperatorPatch> Withdrawal(const Facts& /*facts*/) const override {
    Json patch;
    patch["metadata"]["annotations"][kSavedSettings] = nullptr;
    if (!HasUsersTrigger()) {
      patch["metadata"]["annotations"][kTrigger] = nullptr;
      Json& restored = patch["spec"]["patroni"]["switchover"];
      if (const auto saved = JsonDocument::Parse(annotations.Get(kSavedSettings)); saved && saved->Root().IsObject()) {
        for (const char* field : {"enabled", "type", "targetInstance"}) restored[field] = ToJson((*saved)[field]);
      }
    }
    return MergePatch(Dump(patch));
  }

 private:
  std::string_view Trigger() const { return annotations.Get(kTrigger); }
  bool HasUsersTrigger() const { return !Trigger().empty() && !Trigger().starts_with(kOurTrigger); }

  int instances_ = 0;
  bool shut_down_ = false;
  bool under_percona_ = false;
  Problem busy_;
  std::string startup_instance_;
  std::string switchover_;       // as JSON
  std::string target_instance_;  // of an enabled switchover
};

std::optional<std::string> ZalandoClusterOf(const kube::Labels& labels) {
  if (labels.Get("application") != "spilo") return std::nullopt;
  return std::string(labels.Get("cluster-name"));
}

std::optional<std::string> CrunchyClusterOf(const kube::Labels& labels) {
  if (labels.Get(kCrunchyData) != "postgres") return std::nullopt;
  return std::string(labels.Get(kCrunchyCluster));
}

}  // namespace

std::vector<OperatorKind> Operators() {
  return {{kCrunchy, ParseAs<CrunchyCluster>, CrunchyClusterOf}, {kZalando, ParseAs<ZalandoCluster>, ZalandoClusterOf}};
}

bool RunByCrunchy(const kube::Pod& pod) { return pod.labels.Has(kCrunchyInstance); }

void DescribeOwner(const Facts& facts, rules::Reading& reading) {
  if (facts.operator_object) return facts.operator_object->Describe(facts, reading);
  if (std::ranges::none_of(facts.pods, [](const kube::PodPtr& pod) { return RunByCrunchy(*pod); })) return;
  reading.first_primary_is_a_race = true;
  for (rules::Member& member : reading.members) member.likely_primary = false;
  reading.handover.unsupported =
      fmt::format("its PostgresCluster was not found. The group's selector must match {} and {}=postgres",
                  kCrunchyCluster, kCrunchyData);
}

}  // namespace ballast::profiles::patroni
