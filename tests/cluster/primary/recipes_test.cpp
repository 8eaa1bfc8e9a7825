#include <fmt/core.h>

#include "common/base/files.h"
#include "tests/cluster/primary/primary_test.h"

// The recipes in deploy/examples, against pods that have each system's labels and run nothing.
namespace ballast::lab {
namespace {

struct Recipe {
  std::string file;
  std::string group;
  std::string app;
  std::string members;
  std::string neighbour;  // labels of the same system's pods that are not members
  bool stateful_set = true;
  std::string primary_label;
};

class RecipeTest : public PrimaryTest {
 protected:
  void Try(const Recipe& recipe) {
    SCOPED_TRACE(recipe.group);
    const auto pod = [&](int index) { return fmt::format("{}-{}", recipe.group, index); };
    const PodSpec member{.app = recipe.app, .labels = recipe.members, .spec = "nodeName: a1"};
    if (recipe.stateful_set) Apply(StatefulSetYaml(recipe.group, {.pod = member}));
    for (int i = 0; i < 3 && !recipe.stateful_set; ++i) Apply(PodYaml(pod(i), member));
    Apply(
        PodYaml(recipe.group + "-neighbour", {.app = recipe.app, .labels = recipe.neighbour, .spec = "nodeName: a1"}));
    Apply(Must(ReadFile(SourcePath("deploy/examples/" + recipe.file))));
    AwaitHealthy(recipe.group, 3);
    EXPECT_EQ(Group(recipe.group).status.members.size(), 3);
    if (!recipe.primary_label.empty()) {
      Patch(kube::kPods, pod(1), fmt::format("metadata: {{labels: {{{}}}}}", recipe.primary_label));
      Await("the primary", [&] { return Group(recipe.group).status.primary == pod(1); });
    }
    const char* dry_run = R"({"dryRun":["All"]})";
    EXPECT_THAT(Evict(pod(1), dry_run), IsAllowed());
    SetReady(pod(0), "false");
    EXPECT_THAT(Evict(pod(1)), IsRefusedWith("quorum"));
    EXPECT_THAT(Evict(recipe.group + "-neighbour", dry_run), IsAllowed());
  }
};

TEST_F(RecipeTest, EachLetsOneOfThreeMembersGoAndLeavesOtherPodsAlone) {
  RegisterWebhooks(TheCluster());
  const std::string redis =
      "app.kubernetes.io/part-of: redis-failover, app.kubernetes.io/name: redis, app.kubernetes.io/component: ";
  Try({"strimzi-kraft.yaml", "my-cluster-controllers", "kafka",
       "strimzi.io/cluster: my-cluster, strimzi.io/controller-role: 'true'",
       "strimzi.io/cluster: my-cluster, strimzi.io/controller-role: 'false', strimzi.io/broker-role: 'true'", false});
  Try({"vault.yaml", "vault", "vault",
       "app.kubernetes.io/name: vault, app.kubernetes.io/instance: vault, component: server",
       "app.kubernetes.io/name: vault-agent-injector, app.kubernetes.io/instance: vault, component: webhook", true,
       "vault-active: 'true'"});
  Try({"zookeeper.yaml", "zookeeper", "zookeeper", "kind: ZookeeperMember", ""});
  Try({"rabbitmq.yaml", "rabbitmq", "rabbitmq",
       "app.kubernetes.io/name: rabbitmq, app.kubernetes.io/component: rabbitmq",
       "app.kubernetes.io/name: other, app.kubernetes.io/component: rabbitmq"});
  Try({"redis-sentinel.yaml", "redis-sentinels", "sentinel", redis + "sentinel", "", false});
  Try({"redis-sentinel.yaml", "redis-servers", "redis", redis + "redis", "", true, "redisfailovers-role: master"});
}

}  // namespace
}  // namespace ballast::lab
