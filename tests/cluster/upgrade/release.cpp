#include "tests/cluster/upgrade/release.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "common/api/application_profile.h"
#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/system/files.h"
#include "common/base/text.h"
#include "common/kube/object.h"
#include "tests/lab/await.h"
#include "tests/lab/simulated_kubelet.h"

namespace ballast::lab {
namespace {

using Replacements = std::map<std::string, std::string>;

constexpr const char* kRevisionLabel = "controller-revision-hash";

Json Moved(JsonView value, const Replacements& replacements, std::chrono::seconds shift) {
  Json moved = ToJson(value);
  for (const auto& [key, field] : value.Fields()) moved[std::string(key)] = Moved(field, replacements, shift);
  std::size_t index = 0;
  for (const JsonView item : value.Items()) moved[index++] = Moved(item, replacements, shift);
  if (const auto found = replacements.find(value.String()); found != replacements.end()) return found->second;
  if (const auto time = ParseTime(value.Text()))
    return value.Text().find('.') == std::string_view::npos ? FormatTime(*time + shift)
                                                            : FormatMicroTime(*time + shift);
  return moved;
}

// Returns its new UID. Pods come before their StatefulSets, which adopt them.
std::string Create(const Cluster& cluster, JsonView workload, const std::string& ns) {
  Json object = ToJson(workload);
  object["metadata"].erase("uid");
  object.erase("status");
  const std::string_view kind = workload["kind"].Text();
  const kube::Resource resource = kind == "Pod" ? kube::kPods : kind == "Cluster" ? kCnpgClusters : kube::kStatefulSets;
  const JsonDocument made = Must(cluster.Api().Post({resource, ns}, Dump(object)));
  if (kind == "Cluster") {
    Must(cluster.Api().Patch({resource, ns, made["metadata"]["name"].String(), "status"},
                             Dump({{"status", ToJson(workload["status"])}})));
  }
  return made["metadata"]["uid"].String();
}

// The API server prunes what it reads. And it lets an update keep invalid fields, so only a new object shows those.
void RequireWhole(const Cluster& cluster, const kube::ObjectRef& target, Json record) {
  const JsonDocument served = Must(cluster.Api().Get(target));
  for (const char* part : {"spec", "status"}) {
    for (const Json& change : Json::diff(record.value(part, Json()), ToJson(served[part]))) {
      if (change.at("op") != "add") throw std::runtime_error(target.name + " lost part of its " + part + Dump(change));
    }
  }
  record["metadata"] = {{"name", "copy"}};
  const std::string collection = kube::PathOf({target.resource, target.ns});
  Must(cluster.Api().Send({.method = "POST", .target = collection + "?dryRun=All", .body = Dump(record)}));
}

// Into the lab's etcd: the API server would set the generation and the managed fields anew, and would validate and
// default the object by the CRD of the day, none of which an upgrade does.
void Store(const Cluster& cluster, const Json& record) {
  const Json& metadata = record.at("metadata");
  constexpr std::array kKinds{kube::kReplicaGroups, kube::kSchedulingClasses, api::kApplicationProfiles};
  const kube::ObjectRef target{*std::ranges::find(kKinds, record.value("kind", ""), &kube::Resource::kind),
                               metadata.value("namespace", ""), metadata.value("name", "")};
  const std::string key =
      fmt::format("/registry/ballast.dev/{}/{}", target.resource.plural, kube::Key(target.ns, target.name));
  Must(Fetch(fmt::format("http://127.0.0.1:{}/v3/kv/put", kControlPlaneEtcdPort),
             Dump({{"key", EncodeBase64(key)}, {"value", EncodeBase64(Dump(record))}})));
  RequireWhole(cluster, target, record);
}

// The hash of a template depends on the version of Kubernetes.
void RelabelUpdatedPods(const Cluster& cluster, JsonView set, const std::string& ns) {
  std::string revision;
  Await("the StatefulSet's revision", [&] {
    const JsonDocument live = Must(cluster.Api().Get({kube::kStatefulSets, ns, set["metadata"]["name"].String()}));
    return !(revision = live["status"]["updateRevision"].String()).empty();
  });
  const std::string patch = Dump({{"metadata", {{"labels", {{kRevisionLabel, revision}}}}}});
  const std::string updated = fmt::format("{}={}", kRevisionLabel, set["status"]["updateRevision"].Text());
  Must(cluster.Api().List({kube::kPods, ns, updated}, [&](JsonView pod) {
    Must(cluster.Api().Patch({kube::kPods, ns, pod["metadata"]["name"].String()}, patch));
  }));
}

}  // namespace

void Restore(const Cluster& cluster, const std::string& release, const std::string& ns) {
  const std::string file = SourcePath(fmt::format("tests/cluster/upgrade/{}/stored.json", release));
  const JsonDocument stored = Must(JsonDocument::Parse(Must(ReadFile(file))));
  Replacements replacements;
  for (const JsonView workload : stored["workloads"].Items())
    replacements[workload["metadata"]["uid"].String()] = Create(cluster, workload, ns);
  Await("the pods to be adopted and running", [&] {
    bool settled = true;
    Must(cluster.Api().List({kube::kPods, ns}, [&](JsonView pod) {
      const bool orphan = pod["metadata"]["labels"][kRevisionLabel] && !pod["metadata"]["ownerReferences"];
      const bool ready = pod["metadata"]["annotations"][kReadyAnnotation].Text() != "false";
      settled = settled && !orphan && pod["status"]["podIP"] && kube::ConditionIsTrue(pod, "Ready") == ready;
    }));
    return settled;
  });
  for (const JsonView workload : stored["workloads"].Items()) {
    if (workload["status"]["updateRevision"]) RelabelUpdatedPods(cluster, workload, ns);
  }

  static int serial = 0;
  const auto shift =
      std::chrono::floor<std::chrono::seconds>(WallNow() - ParseTime(stored["capturedAt"].Text()).value());
  for (const JsonView captured : stored["records"].Items()) {
    Json record = Moved(captured, replacements, shift);
    record["metadata"]["uid"] = fmt::format("00000000-0000-4000-8000-{:012}", ++serial);
    if (captured["metadata"]["namespace"]) record["metadata"]["namespace"] = ns;
    Store(cluster, record);
  }
}

}  // namespace ballast::lab
