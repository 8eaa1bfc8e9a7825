#pragma once

#include <fmt/core.h>

#include <iostream>

#include "common/api/replica_group.h"
#include "tests/support/ballast_test.h"

namespace ballast::lab {

inline constexpr const char* kSpreadAnyway =
    "quorum: {topologyKeys: [kubernetes.io/hostname, topology.kubernetes.io/zone], whenUnsatisfiable: ScheduleAnyway}";
inline constexpr const char* kRepairAtOnce = "repair: {enabled: true, minObservationWindow: 0s}";

// What the tests of repairs and rollouts share. Their class is "db".
class OperationTest : public BallastTest {
 protected:
  using Uids = std::map<std::string, std::string>;  // by pod

  void TearDown() override {
    if (HasFailure()) std::cout << Get(kube::kReplicaGroups, "db")["status"].Dump() << '\n';
    BallastTest::TearDown();
  }

  void SetClass(const std::string& one, const std::string& other = {}) const {
    Apply(ClassYaml("db", one + ", " + other));
  }
  api::ReplicaGroup Group(const std::string& name = "db") const {
    return api::ParseReplicaGroup(Get(kube::kReplicaGroups, name).Root());
  }
  // `words` are a name that the message must give, or a state that the reason alone does not show.
  void AwaitStage(const std::string& type, const std::string& reason, const std::string& words = {},
                  const std::string& group = "db") const {
    Await(fmt::format("{} of {} to be {} with \"{}\"", type, group, reason, words), [&] {
      const api::ReplicaGroup stored = Group(group);
      const api::Condition* condition = stored.FindCondition(type);
      return condition != nullptr && condition->reason == reason && condition->message.find(words) != std::string::npos;
    });
  }
  // Waits until the controller has planned for the group again, with all that has happened so far in view.
  void AwaitAnotherLook(const std::string& type, const std::string& group = "db") const {
    Patch(kube::kReplicaGroups, group,
          fmt::format("spec: {{quorum: {{maxUnavailable: {}}}}}", 100 + Group(group).generation));
    Await("another look at " + group, [&] {
      const api::ReplicaGroup stored = Group(group);
      const api::Condition* condition = stored.FindCondition(type);
      return condition != nullptr && condition->observed_generation == stored.generation;
    });
  }

  // Of the pods that are not terminating.
  Uids Pods(const std::string& selector = "app=db") const {
    Uids uids;
    Must(Api().List({kube::kPods, ns, selector}, [&](JsonView pod) {
      if (!pod["metadata"]["deletionTimestamp"]) uids[pod["metadata"]["name"].String()] = pod["metadata"]["uid"].Text();
    }));
    return uids;
  }
  std::vector<std::string> ReplacedSince(const Uids& before, const std::string& selector = "app=db") const {
    Uids now = Pods(selector);
    std::vector<std::string> names;
    for (const auto& [name, uid] : before) {
      if (now[name] != uid) names.push_back(name);
    }
    return names;
  }
  // The counter follows the status write, so this waits for it.
  void ExpectEnded(int count, const std::string& kind, const std::string& result = "Succeeded") {
    const std::string series = fmt::format(R"(ballast_operations_total{{kind="{}",result="{}"}})", kind, result);
    Await(fmt::format("{} to reach {}", series, count), [&] { return extender->Metric(series) >= count; });
    EXPECT_EQ(extender->Metric(series), count);
  }
};

}  // namespace ballast::lab
