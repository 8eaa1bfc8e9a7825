#include "common/rules/operations/room.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/base/json_view.h"
#include "common/base/yaml.h"
#include "tests/unit/quorum/builders.h"

namespace ballast::rules {
namespace {

JsonDocument FromYaml(const std::string& yaml) { return (*ParseYaml(yaml)).at(0); }

JsonDocument PodWith(const std::string& spec, const std::string& app = "db") {
  return FromYaml(
      fmt::format("{{metadata: {{namespace: shop, name: {0}, labels: {{app: {0}}}}}, spec: {{{1}}}}}", app, spec));
}

Demands DemandsOf(const std::string& spec) { return ParseDemands(PodWith(spec).Root()); }

std::string Term(const std::string& kind, const std::string& app, const std::string& more = {}) {
  return fmt::format(
      "affinity: {{{}: {{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: topology.kubernetes.io/zone, "
      "labelSelector: {{matchLabels: {{app: {}}}}}, {}}}]}}}}",
      kind, app, more);
}

// The nodes, of a1, b1 and c1, that a pod with this spec may go to beside one other pod on a1.
std::string OpenNodes(const std::string& spec, const std::string& other_app, const std::string& other_spec = {}) {
  const Topology topology = MakeTopology({"a1", "b1", "c1"});
  const Demands demands = DemandsOf(spec);
  const std::vector pods{
      std::make_shared<const kube::Pod>(kube::ParsePod(PodWith("nodeName: a1, " + other_spec, other_app).Root()))};
  const Neighbourhood neighbourhood(topology, demands, pods, [](const std::string&) { return kube::Labels(); });
  std::string open;
  for (NodeId node = 0; node < 3; ++node) open += neighbourhood.Check(node) ? "" : topology.At(node).name;
  return open;
}

TEST(Room, RequestsCountSidecarsInitContainersAndOverheadAsTheSchedulerDoes) {
  const auto cpu = [](const std::string& init) {
    return DemandsOf(fmt::format("overhead: {{cpu: 10m}}, containers: [{{resources: {{requests: {{cpu: 500m}}}}}}], "
                                 "initContainers: [{{restartPolicy: Always, resources: {{limits: {{cpu: 100m}}}}}}, "
                                 "{{resources: {{requests: {{cpu: {}}}}}}}]",
                                 init))
        .requests.at("cpu");
  };
  EXPECT_EQ(cpu("200m"), 610);
  EXPECT_EQ(cpu("900m"), 1010);
}

TEST(Room, EachShortageIsNamed) {
  Capacity node = ParseCapacity(FromYaml("{status: {allocatable: {cpu: '1', pods: '2'}}}").Root());
  node.AddPod(
      DemandsOf("containers: [{ports: [{hostPort: 80}], resources: {requests: {cpu: 600m}}}], volumes: [{name: "
                "v, persistentVolumeClaim: {}}]"));
  const auto lacks = [&](const std::string& container) {
    return Lacks(node, DemandsOf("containers: [{" + container + "}]"), {});
  };
  EXPECT_EQ(lacks("resources: {requests: {cpu: 400m}}, ports: [{hostPort: 80, protocol: UDP}]"), std::nullopt);
  EXPECT_EQ(lacks("resources: {requests: {cpu: 401m}}"), "too little cpu is free");
  EXPECT_EQ(lacks("resources: {requests: {example.com/gpu: '1'}}"), "too little example.com/gpu is free");
  EXPECT_EQ(lacks("ports: [{hostPort: 80, hostIP: 127.0.0.1}]"), "the host port 80 is taken");

  ReadDrivers(FromYaml("{spec: {drivers: [{name: disk, allocatable: {count: 1}}]}}").Root(), node);
  const Demands mounting = DemandsOf("volumes: [{name: v, persistentVolumeClaim: {}}]");
  EXPECT_EQ(Lacks(node, mounting, {"disk"}), "disk may have attached as many volumes as it can");
  EXPECT_EQ(Lacks(node, mounting, {"other"}), "the storage driver other does not run there");

  node.AddPod(DemandsOf(""));
  EXPECT_EQ(lacks(""), "the node has as many pods as it may");
  node.taints = {{"node.kubernetes.io/disk-pressure"}};
  EXPECT_EQ(lacks(""), "it does not tolerate the taint node.kubernetes.io/disk-pressure");
}

TEST(Room, WhatCannotBeJudgedIsSaid) {
  EXPECT_EQ(DemandsOf("volumes: [{name: a, emptyDir: {}}, {name: b, projected: {}}]").unjudged, std::nullopt);
  for (const char* spec : {"volumes: [{name: a, hostPath: {path: /}}]", "volumes: [{name: a, iscsi: {}}]",
                           "resourceClaims: [{name: gpu}]", "schedulingGates: [{name: quota}]"})
    EXPECT_NE(DemandsOf(spec).unjudged, std::nullopt) << spec;
}

TEST(Room, AnEmptyDirHoldsDataUnlessThereIsAClaim) {
  EXPECT_TRUE(DemandsOf("volumes: [{name: a, emptyDir: {}}]").data_in_empty_dir);
  EXPECT_TRUE(DemandsOf("volumes: [{name: a, emptyDir: {medium: Memory}}]").data_in_empty_dir);
  EXPECT_FALSE(DemandsOf("volumes: [{name: a, emptyDir: {}}, {name: b, persistentVolumeClaim: {}}]").data_in_empty_dir);
  EXPECT_FALSE(DemandsOf("volumes: [{name: a, projected: {}}]").data_in_empty_dir);
}

TEST(Room, AffinitiesCountInBothDirections) {
  EXPECT_EQ(OpenNodes(Term("podAntiAffinity", "web"), "web"), "b1c1");
  EXPECT_EQ(OpenNodes(Term("podAntiAffinity", "web", "namespaces: [other]"), "web"), "a1b1c1");
  EXPECT_EQ(OpenNodes(Term("podAntiAffinity", "web", "namespaces: [other], namespaceSelector: {}"), "web"), "b1c1");
  EXPECT_EQ(OpenNodes("", "web", Term("podAntiAffinity", "db")), "b1c1");
  EXPECT_EQ(OpenNodes(Term("podAffinity", "web"), "web"), "a1");
  EXPECT_EQ(OpenNodes(Term("podAffinity", "cache"), "web"), "");
  EXPECT_EQ(OpenNodes(Term("podAffinity", "db"), "web"), "a1b1c1") << "the first of its kind";
}

TEST(Room, OnlyAHardSpreadConstraintCloses) {
  const auto spread = [](const std::string& when) {
    return OpenNodes(fmt::format("topologySpreadConstraints: [{{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, "
                                 "labelSelector: {{matchLabels: {{app: db}}}}, whenUnsatisfiable: {}}}]",
                                 when),
                     "db");
  };
  EXPECT_EQ(spread("DoNotSchedule"), "b1c1");
  EXPECT_EQ(spread("ScheduleAnyway"), "a1b1c1");
}

}  // namespace
}  // namespace ballast::rules
