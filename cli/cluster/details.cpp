#include "cli/cluster/details.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/api/application_profile.h"
#include "common/base/text.h"
#include "common/kube/quantity.h"

namespace ballast::cli {
namespace {

std::optional<Bytes> QuantityIn(JsonView json) {
  const auto parsed = kube::ParseQuantity(json.Text());
  return parsed && parsed->count > 0 ? std::optional(*parsed) : std::nullopt;
}

std::optional<DetailedBudget::Share> ShareIn(JsonView json) {
  if (const auto count = api::ParseCount(json)) return DetailedBudget::Share{*count};
  const std::string_view text = json.Text();
  const auto percent = text.ends_with('%') ? ParseInt(text.substr(0, text.size() - 1)) : std::nullopt;
  if (!percent) return std::nullopt;
  return DetailedBudget::Share{static_cast<int>(std::clamp<std::int64_t>(*percent, 0, 100)), true};
}

DetailedSet ReadSet(JsonView json) {
  DetailedSet set{kube::ParseStatefulSet(json), json["spec"]["serviceName"].String()};
  const JsonView repulsion = json["spec"]["template"]["spec"]["affinity"]["podAntiAffinity"];
  for (const JsonView term : repulsion["requiredDuringSchedulingIgnoredDuringExecution"].Items()) {
    const auto selector = kube::ParseLabelSelector(term["labelSelector"]);
    if (term["labelSelector"] && selector && selector->Matches(set.pod_labels))
      set.apart_keys.push_back(term["topologyKey"].String());
  }
  return set;
}

}  // namespace

// Kubernetes rounds both kinds of percentage up.
int DetailedBudget::Share::Of(int pods) const {
  return percent ? static_cast<int>((std::int64_t{value} * pods + 99) / 100) : value;
}

int DetailedBudget::Spare(int pods) const {
  if (max_unavailable) return std::min(pods, max_unavailable->Of(pods));
  return min_available ? std::max(0, pods - min_available->Of(pods)) : 0;
}

kube::ObjectPtr ParseInDetail(const kube::Resource& kind, JsonView json, const profiles::Registry& registry) {
  const JsonView spec = json["spec"];
  if (kind == kube::kStatefulSets) return std::make_shared<const DetailedSet>(ReadSet(json));
  if (kind == kube::kClaims) {
    return std::make_shared<const DetailedClaim>(DetailedClaim{
        kube::ParseClaim(json), spec["storageClassName"].String(), QuantityIn(json["status"]["capacity"]["storage"]),
        QuantityIn(json["metadata"]["annotations"]["resize.topolvm.io/storage_limit"])});
  }
  if (kind == kube::kBudgets) {
    DetailedBudget budget{kube::ParseBudget(json), ShareIn(spec["minAvailable"]), ShareIn(spec["maxUnavailable"]),
                          api::ParseCount(json["status"]["expectedPods"])};
    if (!budget.expected_pods && json["status"]["disruptionsAllowed"]) budget.expected_pods = 0;
    budget.owner_kind = json["metadata"]["ownerReferences"].At(0)["kind"].Text();
    // Zalando's operator sets owners only when asked to.
    if (budget.owner_kind.empty() && budget.labels.Get("application") == "spilo")
      budget.owner_kind = "postgres-operator";
    if (const JsonView failed = json["status"]["conditions"].Find("reason", "SyncFailed"))
      budget.sync_failure = failed["message"].String();
    return std::make_shared<const DetailedBudget>(std::move(budget));
  }
  if (kind == kube::kStorageClasses) {
    return std::make_shared<const StorageClass>(
        StorageClass{kube::ParseObject(json), json["allowVolumeExpansion"].IsTrue(), json["provisioner"].String()});
  }
  return groups::ParseAs(kind, json, registry);
}

std::vector<kube::Resource> SurveyedKinds(const profiles::Registry& registry) {
  std::vector<kube::Resource> kinds{kube::kNodes,
                                    kube::kPods,
                                    kube::kStatefulSets,
                                    kube::kBudgets,
                                    kube::kClaims,
                                    kube::kVolumes,
                                    kube::kStorageClasses,
                                    kube::kNamespaces,
                                    kube::kReplicaGroups,
                                    kube::kSchedulingClasses,
                                    api::kCozystackClasses,
                                    kube::kValidatingWebhooks,
                                    api::kApplicationProfiles};
  for (const profiles::Profile& profile : registry.All()) {
    for (const profiles::OperatorKind& each : profile.recognise.operators) kinds.push_back(each.resource);
  }
  return kinds;
}

bool ClusterScoped(const kube::Resource& kind) {
  return kind == kube::kNodes || kind == kube::kVolumes || kind == kube::kStorageClasses || kind == kube::kNamespaces ||
         kind == kube::kSchedulingClasses || kind == api::kCozystackClasses || kind == kube::kValidatingWebhooks ||
         kind == api::kApplicationProfiles;
}

std::string QualifiedName(const kube::Resource& kind) {
  return kind.Group().empty() ? std::string(kind.plural) : fmt::format("{}.{}", kind.plural, kind.Group());
}

}  // namespace ballast::cli
