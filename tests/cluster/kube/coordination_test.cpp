#include "common/kube/events.h"
#include "common/kube/lease.h"
#include "tests/lab/relay.h"
#include "tests/support/cluster_test.h"

namespace ballast::lab {
namespace {

class ElectionTest : public ClusterTest {
 protected:
  kube::ElectionOptions As(const std::string& identity, std::chrono::seconds lease) const {
    return {ns, "lease", identity, lease, Duration(lease) / 2, 100ms};
  }
};

TEST_F(ElectionTest, ALeaderThatIsCutOffStandsDownBeforeAnotherTakesOver) {
  Relay relay({kApiPort});
  kube::Election first(Must(kube::Client::Connect({TheCluster().WriteKubeconfig("relayed", relay.Port())}, "test")),
                       As("first", 4s));
  kube::Election second(Api(), As("second", 4s));
  first.Start();
  Await("the first to lead", [&] { return first.IsLeader(); });
  second.Start();
  relay.Stall(true);
  Await("the second to lead", [&] { return second.IsLeader(); });
  EXPECT_FALSE(first.IsLeader());
  EXPECT_EQ(Get(kube::kLeases, "lease")["spec"]["leaseTransitions"].Int(), 1);
}

TEST_F(ElectionTest, ALeaderThatStopsHandsOverWithoutTheLeaseRunningOut) {
  kube::Election first(Api(), As("first", 1h));
  kube::Election second(Api(), As("second", 1h));
  first.Start();
  Await("the first to lead", [&] { return first.IsLeader(); });
  second.Start();
  first.Stop();
  Await("the second to lead", [&] { return second.IsLeader(); });
  EXPECT_EQ(Get(kube::kLeases, "lease")["spec"]["holderIdentity"].Text(), "second");
}

using EventsTest = ClusterTest;

TEST_F(EventsTest, RepeatsFoldIntoOneEvent) {
  kube::EventRecorder recorder(Api(), "test", "here", 200ms);
  const kube::Object pod{ns, "db-0", "uid-1"};
  recorder.Warning(kube::kPods, pod, "Refused", "another cause");
  for (const int total : {50, 100}) {
    for (int i = 0; i < 50; ++i) recorder.Warning(kube::kPods, pod, "Refused", "the cause");
    Await("the count", [&] { return std::ranges::count(Events("db-0", "Refused"), total, &SeenEvent::count) == 1; });
  }
  EXPECT_EQ(Events("db-0", "Refused").size(), 2);
}

}  // namespace
}  // namespace ballast::lab
