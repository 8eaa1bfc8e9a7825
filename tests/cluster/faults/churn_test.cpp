#include <fmt/core.h>

#include <algorithm>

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
    EXPECT_THAT(Evict(name + "-1"), IsRefusedFor("QuorumWouldBeLost"));
    Delete(kube::kStatefulSets, name);
    for (int i = 0; i < 4; ++i)
      std::ignore = Api().Delete(Named(kube::kPods, fmt::format("{}-{}", name, i)), R"({"gracePeriodSeconds":0})");
    Delete(kube::kNodes, node);
    if (++rounds % 10 == 0) network.Cut();
  }

  struct Usage {
    Bytes memory;
    int descriptors = 0;  // the most after any round, since there are few while cut watches connect again
    Bytes usual_growth;   // of the heap, in one round
  };

  // A slow machine takes longer, and does the same work.
  Usage Churn(std::chrono::seconds length) {
    std::vector<std::int64_t> heap{extender->Memory("RssAnon").count};
    int descriptors = 0;
    for (const MonoTime until = MonoNow() + length; heap.size() <= kLeastRounds || MonoNow() < until;) {
      if (HasFailure()) return {};
      Round();
      heap.push_back(extender->Memory("RssAnon").count);
      descriptors = std::max(descriptors, extender->OpenDescriptors());
    }
    // A leak shows in every round. A new thread or a larger buffer shows in one, and leaves the median alone.
    std::vector<std::int64_t> growth;
    for (std::size_t i = 1; i < heap.size(); ++i) growth.push_back(heap[i] - heap[i - 1]);
    std::ranges::sort(growth);
    const Usage usage{extender->Memory("VmRSS"), descriptors, {growth[growth.size() / 2]}};
    std::cout << fmt::format("after {} rounds: {} KiB, {} descriptors, usually {} KiB more in a round", rounds,
                             usage.memory.count >> 10, usage.descriptors, usage.usual_growth.count >> 10)
              << std::endl;  // NOLINT(performance-avoid-endl)
    return usage;
  }

  // Enough for one lost descriptor in each to exceed what open connections vary by.
  static constexpr std::size_t kLeastRounds = 30;
  int rounds = 0;
};

// BALLAST_CHURN_SECONDS makes it a soak test. The first half fills what is bounded, such as the memory of events.
TEST_F(ChurnTest, MemoryAndDescriptorsStayFlat) {
  const std::chrono::seconds half(Setting("BALLAST_CHURN_SECONDS", 0) / 2);
  const Bytes slack = MiB(Setting("BALLAST_MEMORY_SLACK_MIB", 6));
  const Usage before = Churn(half);
  const Usage after = Churn(half);
  EXPECT_LT(after.usual_growth.count, slack.count / 192);  // 32 KiB, unless a sanitizer holds on to freed memory
  EXPECT_LT(after.memory.count - before.memory.count, slack.count);
  EXPECT_LT(after.descriptors - before.descriptors, 20);
}

}  // namespace
}  // namespace ballast::lab
