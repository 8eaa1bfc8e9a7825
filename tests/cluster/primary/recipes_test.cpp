#include <fmt/core.h>

#include <algorithm>

#include "common/base/system/files.h"
#include "tests/cluster/primary/primary_test.h"

// The recipes in deploy/examples, against pods that have each system's labels and run nothing.
namespace ballast::lab {
namespace {

// Whether an application still serves with `down` of its members away. These come from how each one works, and not
// from its recipe.
using Serves = bool (*)(int members, int down);
bool ByMajority(int members, int down) { return members - down > down; }
// A quorum queue has three replicas by default, and the nodes that are away may all be among them.
bool WithEveryQueue(int members, int down) { return ByMajority(std::min(members, 3), down); }
bool WithAnyCopy(int members, int down) { return down < members; }

struct Recipe {
  std::string file;
  std::string group;
  std::string app;
  Serves serves = nullptr;
  std::string members;
  std::string neighbour;  // labels of the same system's pods that are not members
  bool stateful_set = true;
  std::string primary_label;
};

// The parameter is the number of members.
class RecipeTest : public PrimaryTest, public testing::WithParamInterface<int> {
 protected:
  void Try(const Recipe& recipe) {
    SCOPED_TRACE(recipe.group);
    const int size = GetParam();
    const auto pod = [&](int index) { return fmt::format("{}-{}", recipe.group, index); };
    // Evicted members stay away.
    const PodSpec member{recipe.app, recipe.members, std::string(kLingerAnnotation) + ": 'true'", "nodeName: a1"};
    if (recipe.stateful_set) Apply(StatefulSetYaml(recipe.group, {.replicas = size, .pod = member}));
    for (int i = 0; i < size && !recipe.stateful_set; ++i) Apply(PodYaml(pod(i), member));
    Apply(
        PodYaml(recipe.group + "-neighbour", {.app = recipe.app, .labels = recipe.neighbour, .spec = "nodeName: a1"}));
    Kubectl({"apply", "--filename", SourcePath("deploy/examples/" + recipe.file)});
    // These pods would answer no profile, so this tries the rest of the recipe.
    Patch(kube::kReplicaGroups, recipe.group, "spec: {profile: generic}");
    if (!recipe.stateful_set && size != 3)
      Patch(kube::kReplicaGroups, recipe.group, fmt::format("spec: {{replicas: {}}}", size));
    AwaitHealthy(recipe.group, size);
    AwaitGroup(recipe.group);
    EXPECT_EQ(Group(recipe.group).status.members.size(), size);
    if (!recipe.primary_label.empty()) {
      Patch(kube::kPods, pod(1), fmt::format("metadata: {{labels: {{{}}}}}", recipe.primary_label));
      Await("the primary", [&] { return Group(recipe.group).status.primary == pod(1); });
    }
    const char* dry_run = R"({"dryRun":["All"]})";
    EXPECT_EQ(static_cast<bool>(Evict(pod(1), dry_run)), recipe.serves(size, 1));

    // One member fails by itself, and a drain asks for all the others.
    SetReady(pod(0), "false");
    for (int i = 1, down = 1; i < size; ++i) {
      if (const Status evicted = Evict(pod(i))) {
        EXPECT_TRUE(recipe.serves(size, ++down)) << pod(i) << " was one too many";
      } else {
        EXPECT_THAT(evicted, IsRefusedWith(recipe.group));
      }
    }
    EXPECT_THAT(Evict(recipe.group + "-neighbour", dry_run), IsAllowed());
  }
};
INSTANTIATE_TEST_SUITE_P(, RecipeTest, testing::Values(2, 3, 5), testing::PrintToStringParamName());

TEST_P(RecipeTest, EachLetsGoOnlyWhatItsApplicationCanSpareAndLeavesOtherPodsAlone) {
  RegisterWebhooks(TheCluster());
  const std::string redis =
      "app.kubernetes.io/part-of: redis-failover, app.kubernetes.io/name: redis, app.kubernetes.io/component: ";
  Try({"strimzi-kraft.yaml", "my-cluster-controllers", "kafka", ByMajority,
       "strimzi.io/cluster: my-cluster, strimzi.io/controller-role: 'true'",
       "strimzi.io/cluster: my-cluster, strimzi.io/controller-role: 'false', strimzi.io/broker-role: 'true'", false});
  Try({"vault.yaml", "vault", "vault", ByMajority,
       "app.kubernetes.io/name: vault, app.kubernetes.io/instance: vault, component: server",
       "app.kubernetes.io/name: vault-agent-injector, app.kubernetes.io/instance: vault, component: webhook", true,
       "vault-active: 'true'"});
  Try({"zookeeper.yaml", "zookeeper", "zookeeper", ByMajority, "kind: ZookeeperMember", ""});
  Try({"rabbitmq.yaml", "rabbitmq", "rabbitmq", WithEveryQueue,
       "app.kubernetes.io/name: rabbitmq, app.kubernetes.io/component: rabbitmq",
       "app.kubernetes.io/name: other, app.kubernetes.io/component: rabbitmq"});
  Try({"redis-sentinel.yaml", "redis-sentinels", "sentinel", ByMajority, redis + "sentinel", "", false});
  Try({"redis-sentinel.yaml", "redis-servers", "redis", WithAnyCopy, redis + "redis", "", true,
       "redisfailovers-role: master"});
}

}  // namespace
}  // namespace ballast::lab
