#include <fmt/core.h>

#include "common/base/clock.h"
#include "tests/cluster/faults/fault_test.h"

namespace ballast::lab {
namespace {

class ChurnTest : public FaultTest {
 protected:
  // A new group meets a refused placement, a new node, an eviction, a refused one and a cut watch, and goes again.
  void Round() {
    const std::string name = fmt::format("g{}", rounds);
    const std::string node = fmt::format("d{}", rounds);
    Apply(StatefulSetYaml(
        name, {.replicas = 4,
               .scheduling_class = "plain",
               .pod = {.annotations = std::string(kLingerAnnotation) + ": 'true'", .spec = kOurScheduler}}));
    AwaitHealthy(name, 3);
    AddNodes({node});
    Await("an eviction",
          [&] { return Get(kube::kReplicaGroups, name)["status"]["healthyVoters"].Int() == 4 && Evict(name + "-0"); });
    EXPECT_THAT(Evict(name + "-1"), IsRefusedWith("quorum"));
    Delete(kube::kStatefulSets, name);
    for (int i = 0; i < 4; ++i)
      std::ignore = Api().Delete(Named(kube::kPods, fmt::format("{}-{}", name, i)), R"({"gracePeriodSeconds":0})");
    Delete(kube::kNodes, node);
    if (++rounds % 10 == 0) network.Cut();
  }

  std::pair<Bytes, int> Churn(std::chrono::seconds length) {
    for (const MonoTime until = MonoNow() + length; MonoNow() < until && !HasFailure();) Round();
    const std::pair usage(extender->Memory("VmRSS"), extender->OpenDescriptors());
    std::cout << fmt::format("after {} rounds: {} KiB, {} descriptors", rounds, usage.first.count >> 10, usage.second)
              << std::endl;  // NOLINT(performance-avoid-endl)
    return usage;
  }

  int rounds = 0;
};

// BALLAST_CHURN_SECONDS makes it a soak test. The first half fills what is bounded, such as the memory of events.
TEST_F(ChurnTest, MemoryAndDescriptorsStayFlat) {
  const std::chrono::seconds half(Setting("BALLAST_CHURN_SECONDS", 10) / 2);
  const auto [memory_before, descriptors_before] = Churn(half);
  const auto [memory, descriptors] = Churn(half);
  EXPECT_LT(memory.count - memory_before.count, MiB(Setting("BALLAST_MEMORY_SLACK_MIB", 6)).count);
  EXPECT_LT(descriptors - descriptors_before, 20);
}

}  // namespace
}  // namespace ballast::lab
