#include "tests/bench/extender/generated_cluster.h"

#include <fmt/core.h>

#include "common/api/revision.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "tests/lab/await.h"

namespace ballast::lab {
namespace {

constexpr int kNamespaces = 100;

std::string InZone(int zone) {
  return fmt::format(
      R"({{"nodeSelectorTerms":[{{"matchExpressions":[{{"key":"topology.kubernetes.io/zone","operator":"In","values":["zone-{}"]}}]}}]}})",
      zone);
}

std::int64_t Parameter(const http::Request& request, const std::string& name, std::int64_t fallback) {
  for (const std::string& pair : Split(request.query, '&')) {
    if (pair.starts_with(name + "=")) return ParseInt(pair.substr(name.size() + 1)).value_or(fallback);
  }
  return fallback;
}

std::string Metadata(const std::string& name, int owner, int version, const std::string& more = {}) {
  const std::string ns = owner < 0 ? "" : fmt::format(R"("namespace":"tenant-{}",)", owner % kNamespaces);
  return fmt::format(
      R"("metadata":{{{}"name":"{}",{}"uid":"{:016x}-0000-4000-8000-0000","resourceVersion":"{}","generation":1,"creationTimestamp":"2025-01-01T00:00:00Z"}})",
      more, name, ns, TextHash()(name), version);
}

std::string Node(int i) {
  const std::string name = GeneratedCluster::NodeName(i);
  const std::string labels = fmt::format(
      R"("labels":{{"beta.kubernetes.io/arch":"amd64","beta.kubernetes.io/os":"linux","kubernetes.io/arch":"amd64","kubernetes.io/hostname":"{}","kubernetes.io/os":"linux",)"
      R"("node.kubernetes.io/instance-type":"large","topology.kubernetes.io/region":"one","topology.kubernetes.io/zone":"zone-{}"}},)",
      name, i % 5);
  return fmt::format(R"({{{},"status":{{"conditions":[{{"type":"Ready","status":"True"}}]}}}})",
                     Metadata(name, -1, 1, labels));
}

std::string Group(int i) {
  std::vector<std::string> members(3);
  for (int m = 0; m < 3; ++m) {
    members[m] = fmt::format(
        R"({{"name":"database-{0}-{1}","node":"{2}","domains":{{"kubernetes.io/hostname":"{2}","topology.kubernetes.io/zone":"zone-1"}},)"
        R"("voter":true,"healthy":true,"claims":["data-database-{0}-{1}"]}})",
        i, m, GeneratedCluster::NodeName(m));
  }
  const std::vector conditions(
      7,
      fmt::format(
          R"({{"type":"DomainTolerant","status":"True","reason":"EnoughHealthy","message":"{}","lastTransitionTime":"2025-01-01T00:00:00Z"}})",
          std::string(70, 'm')));
  return fmt::format(
      R"({{{},"spec":{{"className":"spread","profile":"generic","selector":{{"matchLabels":{{"app":"database-{}"}}}}}},"status":{{"members":[{}],"conditions":[{}]}}}})",
      Metadata(fmt::format("database-{}", i), i, 1), i, Join(members, ","), Join(conditions, ","));
}

std::string Set(int i) {
  return fmt::format(
      R"({{{0},"spec":{{"replicas":3,"selector":{{"matchLabels":{{"app":"database-{1}"}}}},"volumeClaimTemplates":[{{"metadata":{{"name":"data"}}}}],)"
      R"("template":{{"metadata":{{"labels":{{"app":"database-{1}"}}}},"spec":{{"containers":[{{"name":"main","image":"example.com/database:1"}}]}}}}}}}})",
      Metadata(fmt::format("database-{}", i), i, 1), i);
}

std::string Claim(int i) {
  return fmt::format(R"({{{},"spec":{{"volumeName":"{}"}}}})",
                     Metadata(fmt::format("data-database-{}-{}", i / 3, i % 3), i / 3, 1),
                     i % 3 == 2 ? "" : fmt::format("pvc-{:036}", i));
}

std::string Volume(int i) {
  return fmt::format(R"({{{},"spec":{{"nodeAffinity":{{"required":{}}}}}}})",
                     Metadata(fmt::format("pvc-{:036}", i), -1, 1), InZone(i % 5));
}

std::string Class(int /*unused*/) {
  return fmt::format(
      R"({{{},"spec":{{"primary":{{"nodeAffinity":{{"requiredDuringSchedulingIgnoredDuringExecution":{}}}}},"quorum":{{"topologyKeys":["kubernetes.io/hostname","topology.kubernetes.io/zone"]}}}}}})",
      Metadata("spread", -1, 1), InZone(4));
}

http::Response ServedKinds(const http::Request& /*request*/) {
  return http::JsonResponse(fmt::format(
      R"({{"resources":[{{"name":"replicagroups",{0}}},{{"name":"schedulingclasses",{0}}},{{"name":"applicationprofiles",{0}}}]}})",
      fmt::format(R"("categories":["ballast-revision-{}"])", api::kCrdRevision)));
}

}  // namespace

std::string GeneratedCluster::NodeName(int index) { return fmt::format("node-{:05}", index); }

std::string GeneratedCluster::Pod(int index, int version) const {
  const bool member = index < size_.groups * 3;
  const int owner = member ? index / 3 : index / 10;
  const std::string app = fmt::format("{}-{}", member ? "database" : "frontend", owner);
  const std::string name =
      member ? fmt::format("{}-{}", app, index % 3) : fmt::format("{}-5d8f7c9b64-{:05}", app, index);
  const std::string more = fmt::format(
      R"("labels":{{"app":"{0}","app.kubernetes.io/instance":"{0}","app.kubernetes.io/managed-by":"Helm","app.kubernetes.io/version":"1.2.3","revision-hash":"5d8f7c9b64"{4}}},)"
      R"("ownerReferences":[{{"apiVersion":"apps/v1","kind":"{1}","name":"{0}{2}","controller":true}}],"managedFields":[{{"manager":"{3}"}}],)",
      app, member ? "StatefulSet" : "ReplicaSet", member ? "" : "-5d8f7c9b64", std::string(3000, 'f'),
      member ? fmt::format(R"(,"statefulset.kubernetes.io/pod-name":"{}")", name) : "");
  const bool pending = member && index % 3 == 2;
  return fmt::format(
      R"({{{},"spec":{{"nodeName":"{}","schedulerName":"default-scheduler","containers":[{{"name":"main"}}],"volumes":[{}]}},"status":{{{}}}}})",
      Metadata(name, owner, version, more), pending ? "" : NodeName(index % size_.nodes),
      member ? fmt::format(R"({{"persistentVolumeClaim":{{"claimName":"data-{}"}}}})", name) : "",
      pending ? "" : R"("phase":"Running","podIP":"127.100.100.100","conditions":[{"type":"Ready","status":"True"}])");
}

http::Response GeneratedCluster::WatchPods(const http::Request& request) {
  const int version = list_version_;
  if (Parameter(request, "resourceVersion", 0) != version)
    return http::JsonResponse(R"({"type":"ERROR","object":{"code":410}})"
                              "\n");
  watched_version_ = version;
  // A reply ends the watch, so updates come in a batch every 20 ms.
  due_ = std::max(due_ + 20ms, MonoNow() - 100ms);
  SleepFor(updating_ ? std::chrono::ceil<Duration>(due_ - MonoNow()) : 1s, stop_.get_token());
  std::string events;
  for (int i = 0; updating_ && i < 20; ++i) {
    events += fmt::format(R"({{"type":"MODIFIED","object":{}}})"
                          "\n",
                          Pod(static_cast<int>(std::int64_t{++updates_} * 7919 % size_.pods), version));
  }
  return http::JsonResponse(std::move(events));
}

http::Route GeneratedCluster::Collection(int count, std::function<std::string(int)> make, bool pods) {
  return {"GET", [this, count, make = std::move(make), pods](const http::Request& request) {
            if (request.query.starts_with("watch=true")) {
              if (pods) return WatchPods(request);
              SleepFor(std::chrono::seconds(Parameter(request, "timeoutSeconds", 1)), stop_.get_token());
              return http::JsonResponse("");
            }
            const int first = static_cast<int>(Parameter(request, "continue", 0));
            const int end = std::min(count, first + 500);
            std::string list = fmt::format(R"({{"metadata":{{"resourceVersion":"{}","continue":"{}"}},"items":[)",
                                           list_version_.load(), end < count ? std::to_string(end) : "");
            for (int i = first; i < end; ++i) list.append(i == first ? "" : ",").append(make(i));
            return http::JsonResponse(list + "]}");
          }};
}

GeneratedCluster::GeneratedCluster(Size size) : size_(size) {
  http::Routes routes{
      {"/api/v1/nodes", Collection(size.nodes, Node)},
      {"/api/v1/pods", Collection(
                           size.pods, [this](int i) { return Pod(i, list_version_); }, true)},
      {"/api/v1/namespaces",
       Collection(kNamespaces, [](int i) { return "{" + Metadata(fmt::format("tenant-{}", i), -1, 1) + "}"; })},
      {"/api/v1/persistentvolumeclaims", Collection(size.groups * 3, Claim)},
      {"/api/v1/persistentvolumes", Collection(size.groups * 3, Volume)},
      {"/apis/apps/v1/statefulsets", Collection(size.groups, Set)},
      {"/apis/ballast.dev/v1alpha1/replicagroups", Collection(size.groups, Group)},
      {"/apis/ballast.dev/v1alpha1/schedulingclasses", Collection(1, Class)},
      {"/apis/ballast.dev/v1alpha1", {"GET", ServedKinds}},
      {"/apis/policy/v1/poddisruptionbudgets", Collection(0, nullptr)},
      {"/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", Collection(0, nullptr)},
      {"/apis/apiextensions.k8s.io/v1/customresourcedefinitions", Collection(0, nullptr)}};
  // A reread of one group's pods, and of its pending member's claim, finds nothing new.
  for (int i = 0; i < size.groups * 3; ++i) {
    routes[fmt::format("/api/v1/namespaces/tenant-{}/pods/database-{}-{}", i / 3 % kNamespaces, i / 3, i % 3)] = {
        "GET", [this, i](const http::Request& /*request*/) { return http::JsonResponse(Pod(i, list_version_)); }};
  }
  for (int i = 0; i < size.groups; ++i) {
    routes[fmt::format("/api/v1/namespaces/tenant-{}/persistentvolumeclaims/data-database-{}-2", i % kNamespaces, i)] =
        {"GET", [i](const http::Request& /*request*/) { return http::JsonResponse(Claim(i * 3 + 2)); }};
  }
  for (int i = 0; i < kNamespaces; ++i)
    routes[fmt::format("/api/v1/namespaces/tenant-{}/pods", i)] = Collection(0, nullptr);
  server_ = Must(http::Server::Start({{"127.0.0.1", 0}, std::move(routes), nullptr, 32}));
}

}  // namespace ballast::lab
