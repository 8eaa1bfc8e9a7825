// Runs the commands that the audit prints, and lets the real disruption controller and a real drain judge them.

#include <fmt/core.h>

#include <random>
#include <set>

#include "common/base/text.h"
#include "common/kube/objects.h"
#include "tests/cluster/cli/plugin_test.h"
#include "tests/lab/provisioner.h"
#include "tests/lab/rolling_upgrade.h"

namespace ballast::lab {
namespace {

class PrintedCommands : public PluginTest {
 protected:
  void SetUp() override {
    PluginTest::SetUp();
    Kubectl({"label", "namespace", ns, "ballast.dev/enabled-"});
    stock.emplace(StartScheduler(TheCluster(), {.name = "default-scheduler", .extender_port = 0}));
    AddNodes({"a1", "b1", "c1", "d1"});
  }

  static std::string Apart(const std::string& app) {
    return fmt::format(
        "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: {}, "
        "labelSelector: {{matchLabels: {{app: {}}}}}}}]}}}}",
        kHostLabel, app);
  }

  // Every workload has three pods with the label team=shop.
  void AddSet(const std::string& name, const std::string& image, const std::string& storage_class = {}) {
    Apply(StatefulSetYaml(
        name, {.storage_class = storage_class, .pod = {.labels = "team: shop", .spec = Apart(name), .image = image}}));
    pods += 3;
  }
  void AddWeb() {
    Apply(
        fmt::format("{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web}}, spec: {{replicas: 3, selector: "
                    "{{matchLabels: {{app: web}}}}, template: {{metadata: {{labels: {{app: web, team: shop}}}}, spec: "
                    "{{containers: [{{name: main, image: none}}], {}}}}}}}}}",
                    Apart("web")));
    pods += 3;
  }
  // A ConfigMap stands in for an operator's object that has no /scale. Its pods are not on a1, since none comes back.
  void AddRing(const std::string& name) {
    Kubectl({"create", "configmap", name});
    const std::string uid = Kubectl({"get", "configmap", name, "-o", "jsonpath={.metadata.uid}"});
    Apply(GroupYaml(name, "replicas: 3"));
    for (const std::string node : {"b1", "c1", "d1"}) {
      const std::string pod = fmt::format("{}-{}", name, node);
      Apply(PodYaml(pod, {.app = name, .spec = "nodeName: " + node}));
      Patch(kube::kPods, pod,
            fmt::format("metadata: {{ownerReferences: [{{apiVersion: v1, kind: ConfigMap, name: {}, uid: '{}', "
                        "controller: true}}]}}",
                        name, uid));
    }
    pods += 3;
  }
  void AddBudget(const std::string& name, const std::string& labels, const std::string& limit) const {
    Apply(
        fmt::format("{{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: {}}}, spec: {{selector: "
                    "{{matchLabels: {{{}}}}}, {}}}}}",
                    name, labels, limit));
  }

  template <class Parse>
  auto Listed(const kube::Resource& kind, Parse parse) const {
    std::vector<decltype(parse(JsonView()))> objects;
    Must(Api().List({kind, ns}, [&](JsonView json) { objects.push_back(parse(json)); }));
    return objects;
  }
  void AwaitPods() const {
    Await("the pods",
          [&] { return std::ranges::count(Listed(kube::kPods, kube::ParsePod), true, &kube::Pod::ready) == pods; });
  }
  void AwaitBudgets() const {
    const auto settled = [](JsonView json) {
      return static_cast<int>(kube::ParseBudget(json).observed ||
                              json["status"]["conditions"].Find("reason", "SyncFailed"));
    };
    Await("the budgets", [&] { return std::ranges::count(Listed(kube::kBudgets, settled), 0) == 0; });
  }
  std::set<std::string> GuardedPods() const {
    std::set<std::string> names;
    const std::vector<kube::Pod> all = Listed(kube::kPods, kube::ParsePod);
    for (const kube::Budget& budget : Listed(kube::kBudgets, kube::ParseBudget)) {
      for (const kube::Pod& pod : all) {
        if (budget.selector->Matches(pod.labels)) names.insert(pod.name);
      }
    }
    return names;
  }

  // Returns the reasons of the findings that had a command.
  std::set<std::string> FollowTheAdvice() const {
    AwaitBudgets();
    const std::string audit = "audit --unfolded -o json -n " + ns;
    const auto key = [](JsonView finding) { return finding["subject"].String() + " " + finding["reason"].String(); };
    const std::set<std::string> guarded = GuardedPods();
    const std::string before = Plugin(audit).output;
    const JsonDocument report = Must(JsonDocument::Parse(before));
    std::set<std::string> mended;
    std::multiset<std::string> may_stay;
    std::string script = "set -e\n";
    for (const JsonView finding : report["findings"].Items()) {
      script += Join(finding["commands"].Strings(), "\n") + "\n";
      if (finding["commands"]) mended.insert(finding["reason"].String());
      if (!finding["commands"]) may_stay.insert(key(finding));
    }
    const CommandOutput ran = RunScript(TheCluster(), script, 1min);
    EXPECT_EQ(ran.exit_code, 0) << script << ran.errors;
    Await("every budget to be worked out",
          [&] { return std::ranges::all_of(Listed(kube::kBudgets, kube::ParseBudget), &kube::Budget::observed); });
    EXPECT_THAT(GuardedPods(), testing::IsSupersetOf(guarded)) << script;
    const JsonDocument after = Must(JsonDocument::Parse(Plugin(audit).output));
    for (const JsonView finding : after["findings"].Items())
      EXPECT_TRUE(may_stay.contains(key(finding))) << finding.Dump() << "\nafter\n" << script << before;

    const CommandOutput drain = RunScript(TheCluster(), "kubectl drain a1 --timeout=40s --pod-selector=app", 1min);
    EXPECT_EQ(drain.exit_code, 0) << drain.errors << script << before;
    return mended;
  }

  std::optional<Service> stock;
  int pods = 0;
};

TEST_F(PrintedCommands, MendEachKindOfBudget) {
  for (const char* name : {"lax", "tight", "master"}) AddSet(name, "etcd");
  AddWeb();
  AddRing("bare");
  AddRing("broken");
  AwaitPods();
  Kubectl({"label", "pod", "master-0", "role=master"});
  Kubectl({"label", "pod", "-l", "app=master", "team-"});
  AddBudget("lax", "app: lax", "minAvailable: 1");
  AddBudget("tight", "app: tight", "minAvailable: 100%");
  AddBudget("master", "role: master", "maxUnavailable: 1");
  AddBudget("broken", "app: broken", "maxUnavailable: 1");
  AddBudget("team", "team: shop", "minAvailable: 8");
  EXPECT_THAT(FollowTheAdvice(), testing::ElementsAre("BudgetAllowsTooMuch", "BudgetBlocksDrains", "BudgetSyncFailed",
                                                      "BudgetsOverlap", "NoBudget"));
}

TEST_F(PrintedCommands, LetClaimsGrow) {
  const Provisioner zonal(TheCluster(), "zonal", kZoneLabel);
  AddSet("db", "etcd", "zonal");
  AwaitPods();
  Kubectl({"annotate", "pvc", "--all", "resize.topolvm.io/storage_limit=1Gi"});
  AddBudget("db", "app: db", "maxUnavailable: 1");
  Await("the claims to be bound",
        [&] { return Kubectl({"get", "pvc", "-o", "jsonpath={.items[*].status.capacity.storage}"}) == "1Gi 1Gi 1Gi"; });
  EXPECT_THAT(FollowTheAdvice(), testing::ElementsAre("ClaimCannotGrow"));
  EXPECT_EQ(Kubectl({"get", "storageclass", "zonal", "-o", "jsonpath={.allowVolumeExpansion}"}), "true");
}

TEST_F(PrintedCommands, JoinSetsThatLookLikeOneQuorumAndGuardThem) {
  for (const std::string zone : {"a", "b", "c"}) {
    Apply(StatefulSetYaml(
        "zk-" + zone,
        {.replicas = 1, .pod = {.spec = Prefers(zone), .image = "zookeeper"}, .spec = "serviceName: zk"}));
    ++pods;
  }
  AwaitPods();
  EXPECT_THAT(FollowTheAdvice(), testing::ElementsAre("LooksLikeOneQuorum"));
  EXPECT_THAT(GuardedPods(), testing::SizeIs(3));
}

// Each round of --gtest_repeat has the next seed.
TEST_F(PrintedCommands, DoNoHarmToARandomCluster) {
  static unsigned seed = 0;
  SCOPED_TRACE(++seed);
  std::mt19937 dice(seed);
  const auto pick = [&dice](const std::vector<std::string>& choices) { return choices[dice() % choices.size()]; };
  const std::vector<std::string> limits{"minAvailable: 1",    "minAvailable: 2",   "minAvailable: 3",
                                        "minAvailable: 100%", "maxUnavailable: 0", "maxUnavailable: 1",
                                        "maxUnavailable: 50%"};
  for (const char* name : {"one", "two"}) AddSet(name, pick({"etcd", "cassandra", "postgres", "prometheus", "none"}));
  AddWeb();
  AddRing("ring");
  AwaitPods();
  for (const std::string app : {"one", "two", "web", "ring"}) {
    for (unsigned left = dice() % 3; left > 0; --left)
      AddBudget(fmt::format("{}-{}", app, left), "app: " + app, pick(limits));
  }
  if (dice() % 2 == 0) AddBudget("team", "team: shop", pick(limits));
  FollowTheAdvice();
}

}  // namespace
}  // namespace ballast::lab
