#include "tests/cluster/primary/primary_test.h"

#include <fmt/core.h>

#include <iostream>
#include <set>

#include "common/base/system/files.h"

namespace ballast::lab {

void PrimaryTest::SetUp() {
  ClusterTest::SetUp();  // NOLINT(bugprone-parent-virtual-call): most of these tests need no scheduler
  RemoveWebhooks(TheCluster());
  AddNodes({"a1", "b1", "c1"});
  StartExtender();
}

void PrimaryTest::TearDown() {
  operator_ = {};
  if (HasFailure()) std::cout << Get(kube::kReplicaGroups, "db")["status"].Dump() << '\n';
  BallastTest::TearDown();
}

void PrimaryTest::WantPrimaryIn(const std::string& zone, const std::string& policy, const std::string& rest) const {
  Apply(ClassYaml("db", fmt::format("primary: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
                                    "{{nodeSelectorTerms: [{{matchExpressions: [{{key: {}, operator: In, values: "
                                    "[{}]}}]}}]}}}}, switchoverPolicy: {{{}}}}}, {}",
                                    kZoneLabel, zone, policy, rest)));
}

void PrimaryTest::AddPod(const std::string& name, const std::string& node, const std::string& labels) const {
  Apply(PodYaml(name, {.app = "db",
                       .labels = labels,
                       .spec = fmt::format("nodeName: {}, volumes: [{{name: data, persistentVolumeClaim: {{claimName: "
                                           "data-{}}}}}]",
                                           node, name)}));
}

api::ReplicaGroup PrimaryTest::Group(const std::string& name) const {
  return api::ParseReplicaGroup(Get(kube::kReplicaGroups, name).Root());
}

void PrimaryTest::AwaitReason(const std::string& reason, const std::string& words, const std::string& group) const {
  Await(fmt::format("{} to be {} with \"{}\"", group, reason, words), [&] {
    const JsonDocument stored = Get(kube::kReplicaGroups, group);
    const JsonView condition = stored["status"]["conditions"].Find("type", "PrimaryPlaced");
    return condition["reason"].Text() == reason && condition["message"].Text().find(words) != std::string_view::npos;
  });
}

void PrimaryTest::AwaitEvent(const std::string& reason) const {
  Await("the event " + reason, [&] { return !Events("db", reason).empty(); });
}

void PrimaryTest::AwaitAnotherLook(const std::string& group) const {
  Patch(kube::kReplicaGroups, group,
        fmt::format("spec: {{quorum: {{maxUnavailable: {}}}}}", 100 + Group(group).generation));
  Await("another look at " + group, [&] {
    const JsonDocument stored = Get(kube::kReplicaGroups, group);
    return stored["status"]["conditions"].Find("type", "PrimaryPlaced")["observedGeneration"].Int() ==
           stored["metadata"]["generation"].Int();
  });
}

void PrimaryTest::ExpectSwitchovers(int count, const std::string& profile, const std::string& result,
                                    const std::string& cause) {
  const std::string series =
      fmt::format(R"(ballast_switchovers_total{{cause="{}",profile="{}",result="{}"}})", cause, profile, result);
  Await(fmt::format("{} to reach {}", series, count), [&] { return extender->Metric(series) >= count; });
  EXPECT_EQ(extender->Metric(series), count);
}

void PrimaryTest::Define(const kube::Resource& kind) {
  static std::set<std::string_view> defined;
  if (!defined.insert(kind.kind).second) return;
  std::string file = fmt::format("{}/{}_{}.yaml", Environment("BALLAST_OPERATOR_CRDS").value_or("/nonexistent"),
                                 kind.Group(), kind.plural);
  if (!std::filesystem::exists(file)) {
    file = TheCluster().Files().Write("crd.yaml", fmt::format(R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: {0}.{1}}}
spec:
  group: {1}
  scope: Namespaced
  names: {{plural: {0}, kind: {2}}}
  versions:
  - {{name: {3}, served: true, storage: true, subresources: {{status: {{}}}},
     schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}}}})",
                                                              kind.plural, kind.Group(), kind.kind,
                                                              kind.api_version.substr(kind.Group().size() + 1)));
  }
  TheCluster().InstallDefinitions(file);
}

void PrimaryTest::Operate(const kube::Resource& kind, std::function<void(JsonView)> reconcile) {
  operator_ = std::jthread([this, kind, reconcile = std::move(reconcile)](const std::stop_token& stop) {
    while (SleepFor(100ms, stop)) {
      try {
        if (!hung) Must(Api().List({kind, ns}, reconcile));
      } catch (const std::runtime_error& failure) {
        ADD_FAILURE() << "the stand-in operator: " << failure.what();
        return;
      }
    }
  });
}

}  // namespace ballast::lab
