// What the audit makes of shapes that real clusters have.

#include "cli/output/output.h"
#include "cli/output/ranking.h"
#include "tests/unit/cli/saved.h"

namespace ballast::cli {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class RealShapes : public Saved {
 protected:
  void SetUp() override {
    AddNodes("a1 a2 b1 c1");
    Add("policy/v1", "PodDisruptionBudgetList", "items: []");
  }

  // `owner` is the fields of its controller's reference.
  void AddPod(const std::string& name, const std::string& node, const std::string& labels, const std::string& owner,
              const std::string& claim = {}) {
    Add("v1", "Pod",
        fmt::format(
            "metadata: {{namespace: shop, name: {}, labels: {{{}}}, ownerReferences: [{{controller: true, {}}}]}}, "
            "spec: {{nodeName: {}, volumes: [{}]}}, status: {{phase: Running, conditions: [{{type: Ready, status: "
            "'True'}}]}}",
            name, labels, owner, node,
            claim.empty() ? "" : fmt::format("{{persistentVolumeClaim: {{claimName: {}}}}}", claim)));
  }

  void AddNode(const std::string& name, const std::string& labels, const std::string& ready = "True") {
    Add("v1", "Node",
        fmt::format(
            "metadata: {{name: {0}, labels: {{kubernetes.io/hostname: {0}, topology.kubernetes.io/zone: {1}, {2}}}}}, "
            "status: {{conditions: [{{type: Ready, status: '{3}'}}]}}",
            name, name[0], labels, ready));
  }

  // "SUBJECT REASON" of each finding at this level or above, the worst first.
  std::vector<std::string> Alarms(Level least = Level::kWarning) {
    Findings findings = Audited().findings;
    Rank(findings);
    std::vector<std::string> alarms;
    for (const Finding& finding : findings) {
      if (finding.level >= least && finding.reason != "KindMissing")
        alarms.push_back(finding.subject + " " + finding.reason);
    }
    return alarms;
  }
};

constexpr const char* kByWeb = "apiVersion: apps/v1, kind: ReplicaSet, name: web";
constexpr const char* kByOperator = "apiVersion: example.com/v1, kind: Ring, name: ring";

TEST_F(RealShapes, StaticEtcdWithoutItsQuorumIsAProblem) {
  for (const std::string node : {"a1", "b1", "c1"}) {
    Add("v1", "Pod",
        fmt::format("metadata: {{namespace: kube-system, name: etcd-{0}, labels: {{component: etcd}}, annotations: "
                    "{{kubernetes.io/config.mirror: x}}}}, spec: {{nodeName: {0}}}, status: {{phase: Running, "
                    "conditions: [{{type: Ready, status: '{1}'}}]}}",
                    node, node == "a1" ? "True" : "False"));
  }
  EXPECT_THAT(Alarms(Level::kProblem), ElementsAre("kube-system/etcd TooFewHealthy"));
}

TEST_F(RealShapes, AControlPlaneWithoutPodsIsJudgedByItsNodes) {
  AddPod("web", "a1", "", kByWeb);
  const std::string role = "node-role.kubernetes.io/etcd: 'true'";
  for (const char* node : {"a1", "b1", "c1"}) AddNode(node, role);
  EXPECT_THAT(Alarms(), IsEmpty());
  AddNode("c1", role, "Unknown");
  EXPECT_THAT(Alarms(Level::kProblem), ElementsAre("kube-system/control-plane Degraded"));
  AddNodes("c1");
  AddNode("a2", role);
  EXPECT_THAT(Alarms(Level::kProblem), ElementsAre("kube-system/control-plane DomainTooImportant"));
}

TEST_F(RealShapes, MonitoringProxiesAndStandbysRaiseNoQuorumAlarm) {
  for (const char* image : {"prometheus", "alertmanager", "haproxy", "keycloak"})
    AddSet(image, "a1 a2", {.image = image});
  AddSet("patroni", "a1 a2 b1", {.image = "spilo-16"});
  AddBudget("patroni", "patroni", "minAvailable: 1");
  EXPECT_THAT(Alarms(), IsEmpty());
  AddSet("prometheus", "a1 a1", {.image = "prometheus"});
  AddSet("patroni", "a1 a2 a2", {.image = "spilo-16"});
  EXPECT_THAT(Alarms(), ElementsAre("shop/patroni DomainTooImportant", "shop/prometheus CopiesTogether"));
}

TEST_F(RealShapes, AShardedStoreWithMostMembersInOneZoneIsMentionedAndNoAlarm) {
  AddSet("solr", "a1 a2 b1", {.image = "solr"});
  AddBudget("solr", "solr", "maxUnavailable: 1");
  EXPECT_THAT(Alarms(), IsEmpty());
  EXPECT_THAT(Alarms(Level::kInfo), testing::Contains("shop/solr CopiesTogether"));
}

TEST_F(RealShapes, APrimaryAndItsStandbyInTwoSetsAreJudgedTogether) {
  const auto add = [this](const std::string& role, const std::string& node) {
    const std::size_t start = yaml.size();
    AddSet(role, node, {.pinned_by = "kubernetes.io/hostname", .image = "postgresql"});
    const std::string labels = "labels: {";
    for (std::size_t at = start; (at = yaml.find(labels, at)) != std::string::npos; at += labels.size())
      yaml.insert(
          at + labels.size(),
          "app.kubernetes.io/name: pg, app.kubernetes.io/instance: pg, app.kubernetes.io/component: " + role + ", ");
  };
  add("primary", "a1");
  add("read", "b1");
  EXPECT_THAT(Alarms(), IsEmpty());
  add("read", "a1");
  EXPECT_THAT(Alarms(), ElementsAre("shop/primary DomainTooImportant"));
}

TEST_F(RealShapes, AGuessAboutAnUnknownWorkloadIsNeverAProblem) {
  AddSet("crowded", "a1 a1 b1");
  AddSet("short", "a1 b1 c1", {.unready = "b1"});
  AddSet("pair", "a1 b1", {.unready = "b1"});
  AddBudget("crowded", "crowded", "minAvailable: 1");
  EXPECT_THAT(Alarms(Level::kProblem), IsEmpty());
  EXPECT_THAT(Found("DomainTooImportant").at(0).guess, HasSubstr("does not know"));
}

TEST_F(RealShapes, RanksByHarmAndThenByCertainty) {
  AddSet("a-unknown", "a1 a2 b1");
  AddBudget("unknown", "a-unknown", "maxUnavailable: 1");
  AddSet("b-lax", "a1 b1 c1", {.image = "etcd"});
  AddBudget("lax", "b-lax", "minAvailable: 1");
  AddSet("c-bare", "a1 b1 c1", {.image = "etcd"});
  AddSet("d-alone", "a1", {.pinned_by = "kubernetes.io/hostname", .image = "postgres"});
  AddSet("e-zonal", "a1", {.pinned_by = "topology.kubernetes.io/zone", .image = "postgres"});
  EXPECT_THAT(Alarms(), ElementsAre("shop/d-alone OnlyCopy", "shop/c-bare NoBudget", "shop/b-lax BudgetAllowsTooMuch",
                                    "shop/a-unknown DomainTooImportant"));
}

TEST_F(RealShapes, WhateverHoldsAClaimIsListed) {
  for (const std::string name : {"ring-0", "ring-1", "ring-2"}) AddPod(name, "a1", "", kByOperator, name);
  AddPod("web-1", "a1", "", kByWeb, "uploads");
  AddPod("web-2", "b1", "", kByWeb, "uploads");
  AddPod("stateless", "b1", "", "apiVersion: apps/v1, kind: ReplicaSet, name: other");
  EXPECT_THAT(Alarms(Level::kInfo), ElementsAre("shop/ring NotJudged", "shop/web NotJudged"));
  EXPECT_THAT(Alarms(), ElementsAre("shop/ring NotJudged"));
}

TEST_F(RealShapes, NoCommandDisarmsABudgetThatIsNeeded) {
  AddPod("manager", "a1", "app: manager, longhorn.io/component: instance-manager", kByOperator);
  AddBudget("manager", "manager", "minAvailable: 1");
  EXPECT_THAT(Alarms(), IsEmpty());

  AddSet("pair", "a1 b1", {.image = "etcd"});
  AddBudget("pair", "pair", "minAvailable: 2");
  AddSet("kept", "a1 b1 c1", {.image = "etcd"});
  Add("policy/v1", "PodDisruptionBudget",
      "metadata: {namespace: shop, name: kept, ownerReferences: [{kind: Ring}]}, spec: {selector: {matchLabels: {app: "
      "kept}}, maxUnavailable: 0}");
  const Findings blocks = Found("BudgetBlocksDrains");
  ASSERT_EQ(blocks.size(), 2);
  for (const Finding& finding : blocks) EXPECT_THAT(finding.commands, IsEmpty()) << finding.subject;
  EXPECT_THAT(blocks[0].fix, HasSubstr("settings of its Ring"));
}

TEST_F(RealShapes, NamesTheNodeThatAnAutoscalerPassesOver) {
  AddSet("db", "a1 b1", {.primary = "a1", .image = "spilo-16"});
  Add("policy/v1", "PodDisruptionBudget",
      "metadata: {namespace: shop, name: db, labels: {application: spilo}}, spec: {selector: {matchLabels: {role: "
      "primary}}, minAvailable: 1}");
  EXPECT_THAT(Alarms(), IsEmpty());
  AddNode("c1", "karpenter.sh/nodepool: default");
  const Finding finding = Found("AutoscalerBlocked").at(0);
  EXPECT_THAT(finding.message, HasSubstr("Karpenter passes over node a1"));
  EXPECT_THAT(finding.commands, IsEmpty());
}

TEST_F(RealShapes, AStoredReadingThatThePodsHaveOutrunIsSetAside) {
  AddSet("db", "a1 b1 c1", {.image = "etcd"});
  Add("ballast.dev/v1alpha1", "ReplicaGroup",
      "metadata: {namespace: shop, name: db, generation: 1}, spec: {profile: etcd, selector: {matchLabels: {app: "
      "db}}}, "
      "status: {observedGeneration: 1, members: [{name: db-0, uid: shop/db-0, healthy: false, problem: is waiting for "
      "a node}]}");
  const std::string ready = "type: Ready, ";
  for (std::size_t at = 0; (at = yaml.find(ready, at)) != std::string::npos; at += ready.size())
    yaml.insert(at + ready.size(), "lastTransitionTime: '2020-01-01T00:00:00Z', ");
  EXPECT_THAT(Alarms(), testing::Contains("shop/db StaleAnswers"));
  EXPECT_EQ(Audited().groups.at(0).tally->healthy, 3);
}

TEST_F(RealShapes, AHaltedRolloutIsAProblem) {
  AddSet("db", "a1 b1 c1");
  const auto with_rollout = [&](const char* reason) {
    Add("ballast.dev/v1alpha1", "ReplicaGroup",
        fmt::format(
            "metadata: {{namespace: shop, name: db}}, spec: {{selector: {{matchLabels: {{app: db}}}}}}, status: "
            "{{conditions: [{{type: RolledOut, status: 'False', reason: {}, message: x}}]}}",
            reason));
    return Found("RolloutStuck").size();
  };
  EXPECT_EQ(with_rollout("Replacing"), 0);
  EXPECT_EQ(with_rollout("Halted"), 1);
}

TEST_F(RealShapes, ThePageSpeaksPlainlyAndShowsWhatProtects) {
  AddSet("cache", "a1 a2", {.image = "redis"});
  AddBudget("cache", "cache", "maxUnavailable: 1");
  const AuditReport report = Audited();
  EXPECT_EQ(report.groups.at(0).protection.drains, Cover::kBudget);
  EXPECT_EQ(report.groups.at(0).protection.deletes, Cover::kNothing);
  const std::string page = AsHtml(report);
  EXPECT_THAT(page, HasSubstr("losing zone a"));
  for (const char* raw : {"DomainTooImportant", "topology.kubernetes.io", "valkey"})
    EXPECT_THAT(page, Not(HasSubstr(raw)));
}

TEST_F(RealShapes, TheCatalogueTellsTheRolesOfOneImageApart) {
  const auto needs = [this](const char* image, const kube::Labels& labels) {
    return registry.NeedsOf({.pod_labels = labels, .images = {image}});
  };
  using enum profiles::Needs;
  EXPECT_EQ(needs("pulsar-all", {{"component", "zookeeper"}}), kMajority);
  EXPECT_EQ(needs("pulsar-all", {{"component", "proxy"}}), kNone);
  EXPECT_EQ(needs("seaweedfs", {{"app.kubernetes.io/component", "filer"}}), kCopies);
  EXPECT_EQ(needs("other", {{"component", "proxy"}}), kUnknown);
  EXPECT_EQ(needs("loki", {{"component", "ingester"}}), kShards);
  EXPECT_EQ(needs("loki", {{"component", "ingester"}, {"rollout-group", "ingester"}}), kUnknown);
}

}  // namespace
}  // namespace ballast::cli
