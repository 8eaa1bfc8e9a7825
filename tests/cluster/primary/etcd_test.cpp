#include "tests/lab/etcd.h"

#include <fmt/core.h>

#include <iostream>

#include "tests/cluster/primary/primary_test.h"

// Real etcd, with a client that keeps writing.
namespace ballast::lab {
namespace {

using RealEtcdTest = PrimaryTest;

TEST_F(RealEtcdTest, TheLeaderMovesToTheWantedNodeAndAwayBeforeADrain) {
  RegisterWebhooks(TheCluster());
  const auto etcd = std::make_shared<EtcdCluster>(EtcdCluster::PodAddresses(Kubelet(), ns, "db", 3));
  Kubelet().SetWorkload(ns, etcd);
  for (int i = 0; i < 3; ++i) AddPod(fmt::format("db-{}", i), fmt::format("{:c}1", 'a' + i), "");
  Await("a leader", [&] { return etcd->RunningVoters().size() == 3 && !etcd->Leader().empty(); });
  etcd->AwaitHealthy();
  EtcdWriter writer(*etcd);
  ASSERT_TRUE(writer.Writes());

  const bool first_leads = etcd->Leader() == "db-0";
  const std::string wanted = first_leads ? "db-1" : "db-0";
  WantPrimaryIn(first_leads ? "b" : "a", "enabled: true, minObservationWindow: 1s");
  Apply(GroupYaml("db", "className: db, profile: etcd, replicas: 3"));
  AwaitReason("Placed", wanted);
  EXPECT_EQ(etcd->Leader(), wanted);
  ExpectSwitchovers(1, "etcd", "Succeeded");
  ASSERT_TRUE(writer.Writes());
  const EtcdWriter::Report report = writer.Finish();
  EXPECT_EQ(report.missing, 0);
  std::cout << report.acknowledged << " writes; the longest pause was " << FormatDuration(report.longest_pause) << '\n';

  // With an empty class. The eviction of a pod whose node is not cordoned could be anybody's call to the webhook.
  Patch(kube::kSchedulingClasses, "db", "spec: {primary: null}");
  EXPECT_THAT(Evict(wanted, R"({"dryRun":["All"]})"), IsAllowed());
  const std::string next = first_leads ? "a1" : "b1";
  Kubectl({"taint", "node", next, "upgrade=pending:PreferNoSchedule"});
  Kubectl({"cordon", NodeOf(wanted)});
  EXPECT_THAT(Evict(wanted), IsRefusedWith("beforeDrain"));
  Await("the eviction", [&] { return static_cast<bool>(Evict(wanted)); });
  ExpectSwitchovers(1, "etcd", "Succeeded", "Drain");
  EXPECT_EQ(etcd->Leader(), "db-2");
}

}  // namespace
}  // namespace ballast::lab
