#include "common/kube/watch/cache.h"

#include <fmt/core.h>
#include <malloc.h>

#include "tests/lab/relay.h"
#include "tests/support/cluster_test.h"

namespace ballast::lab {
namespace {

using testing::HasSubstr;
constexpr kube::Resource kMaps{"v1", "configmaps", "ConfigMap"};
constexpr kube::Resource kWidgets{"example.com/v1", "widgets", "Widget"};

kube::Object Parse(JsonView json) { return kube::ParseObject(json); }

class CacheTest : public ClusterTest {
 protected:
  void Put(const std::string& name, const std::string& colour = "red") {
    Apply(fmt::format("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {}, labels: {{colour: {}}}}}}}", name,
                      colour));
  }
  kube::Client ThroughRelay() {
    return Must(kube::Client::Connect({TheCluster().WriteKubeconfig("relayed", relay.Port())}, "test"));
  }
  static void StartInStep(kube::Store& cache) {
    cache.Start();
    AwaitHealthy(cache);
  }
  static void AwaitHealthy(const kube::Store& cache) {
    Await("the cache to be in step", [&] { return static_cast<bool>(cache.Health()); });
  }

  Relay relay{{kApiPort}};
};

TEST_F(CacheTest, FollowsChangesAndKeepsItsIndex) {
  Put("a");
  kube::Cache<kube::Object> cache(Api(), {{kMaps, ns, "colour"}}, Parse);
  const auto by_colour =
      cache.AddIndex([](const kube::Object& map) { return std::vector{std::string(map.labels.Get("colour"))}; });
  EXPECT_FALSE(cache.Health());
  StartInStep(cache);
  EXPECT_EQ(cache.By(by_colour, "red").size(), 1);

  Put("a", "blue");
  Put("b", "blue");
  Await("two blue", [&] { return cache.By(by_colour, "blue").size() == 2; });
  EXPECT_TRUE(cache.By(by_colour, "red").empty());
  Delete(kMaps, "a");
  Await("a to go", [&] { return !cache.Get(ns, "a"); });
  EXPECT_EQ(cache.By(by_colour, "blue").size(), 1);
}

TEST_F(CacheTest, SaysWhenItsWatchStallsAndCatchesUp) {
  kube::Cache<kube::Object> cache(ThroughRelay(), {{kMaps, ns}}, Parse);
  StartInStep(cache);
  relay.Stall(true);
  Put("missed");
  Await("the stall to show", [&] { return !cache.Health(); });
  EXPECT_FALSE(cache.Get(ns, "missed"));
  relay.Stall(false);
  AwaitHealthy(cache);
  EXPECT_TRUE(cache.Get(ns, "missed"));
}

TEST_F(CacheTest, AQuietWatchTellsASilenceFromAStall) {
  kube::Cache<kube::Object> cache(
      ThroughRelay(), {.scope = {kMaps, ns}, .pace = kube::WatchOptions::Pace::kQuiet, .longest_silence = 2s}, Parse);
  StartInStep(cache);
  const MonoTime silent_since = MonoNow();
  Await("a short watch to prove that nothing was missed", [&] {
    EXPECT_TRUE(cache.Health());
    return cache.CaughtUpWith(silent_since);
  });
  relay.Stall(true);
  Await("the stall to show", [&] { return !cache.Health(); });
}

TEST_F(CacheTest, WatchesThatAreCancelledOrCutLeaveNothingOnTheHeap) {
  constexpr int kWatches = 60;
  const std::string version = Must(Api().List({kMaps, ns}, [](JsonView) {}));
  Put("a");
  const kube::Client client = ThroughRelay();
  const auto watch_often = [&] {
    for (int i = 0; i < kWatches; ++i) {
      std::stop_source stop;
      EXPECT_FALSE(client.WithStop(stop.get_token()).Watch({kMaps, ns}, {version, 60s}, [&](std::string_view) {
        if (i % 2 == 0) {
          stop.request_stop();
        } else {
          relay.Cut();
        }
        return true;
      }));
    }
  };
  watch_often();
  const std::size_t before = mallinfo2().uordblks;
  watch_often();
  Await("the heap to shrink again", [&] { return mallinfo2().uordblks < before + kWatches * 1000UL; });
}

TEST_F(CacheTest, ListsAgainWhenItsVersionHasExpiredAndReportsOnlyTheDifference) {
  Put("kept");
  Put("deleted");
  std::atomic<int> changes = 0;
  kube::Cache<kube::Object> cache(ThroughRelay(), {{kMaps, ns, "colour"}}, Parse);
  cache.OnChange([&](const auto&, const auto&) { ++changes; });
  StartInStep(cache);
  const std::string old_version = cache.Get(ns, "kept")->resource_version;

  // A restarted API server has no history from before its start.
  relay.Stall(true);
  relay.Cut();
  Delete(kMaps, "deleted");
  Put("added");
  TheCluster().ApiServer().Stop(SIGKILL);
  TheCluster().ApiServer().Start();
  TheCluster().AwaitApiServer();
  std::string stream;
  Must(Api().Watch({kMaps, ns}, {old_version, 1s}, [&](std::string_view bytes) { return !(stream += bytes).empty(); }));
  ASSERT_THAT(stream, HasSubstr(R"("code":410)"));

  relay.Stall(false);
  Await("the new list", [&] { return cache.Get(ns, "added") && cache.Health(); });
  EXPECT_FALSE(cache.Get(ns, "deleted"));
  EXPECT_EQ(changes, 4);
}

TEST_F(CacheTest, FollowsACrdThatComesAndGoes) {
  kube::Cache<kube::Object> optional(Api(), {.scope = {kWidgets}, .optional = true}, Parse);
  kube::Cache<kube::Object> required(Api(), {.scope = {kWidgets}}, Parse);
  required.Start();
  StartInStep(optional);
  EXPECT_FALSE(optional.Served());
  Await("the missing CRD to be named", [&] { return required.Health().error().NotFound(); });
  EXPECT_THAT(required.Health().error().message, HasSubstr("the CRD widgets.example.com is not installed"));

  TheCluster().InstallDefinitions(TheCluster().Files().Write("widgets.yaml", R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}])"));
  Apply("{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}");
  Await("both to see it", [&] { return optional.Get(ns, "w") && required.Get(ns, "w") && required.Health(); });

  Delete(kube::kDefinitions, "widgets.example.com");
  Await("both to lose it", [&] { return !optional.Served() && optional.Health() && !required.Health(); });
  EXPECT_EQ(optional.Size(), 0);
}

TEST_F(CacheTest, WithoutTheRightToWatchACrdItStillSeesTheKindAppear) {
  constexpr kube::Resource kGadgets{"example.com/v1", "gadgets", "Gadget"};
  Apply(R"({apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: gadgets},
            rules: [{apiGroups: [example.com], resources: [gadgets], verbs: [list, watch]}]})");
  Kubectl({"create", "clusterrolebinding", "gadgets", "--clusterrole=gadgets", "--user=tenant"});
  const kube::Client tenant =
      Must(kube::Client::Connect({TheCluster().WriteKubeconfig("tenant", kApiPort, kTenantToken)}, "test"));
  Await("the role to take effect", [&] { return tenant.List({kGadgets}, [](JsonView) {}).error().NotFound(); });
  const auto refusals = [] {
    return MetricValue(Must(Api().Send({.target = "/metrics"})), R"(authorization_attempts_total{result="no-opinion"})")
        .value_or(0);
  };
  const double before = refusals();

  kube::Cache<kube::Object> cache(tenant, {.scope = {kGadgets}, .optional = true}, Parse);
  StartInStep(cache);
  Await("the refusal", [&] { return refusals() > before; });
  TheCluster().InstallDefinitions(TheCluster().Files().Write("gadgets.yaml", R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: gadgets, kind: Gadget}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}])"));
  Await("the kind to be seen", [&] { return cache.Served(); });
}

}  // namespace
}  // namespace ballast::lab
