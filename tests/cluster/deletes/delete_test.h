#pragma once

#include "tests/cluster/workloads/workload_test.h"

namespace ballast::lab {

// The class "guarded", which sets nothing, and the StatefulSet db, which names it.
class DeleteTest : public WorkloadTest {
 protected:
  void SetQuorum(const std::string& fields) const {
    Apply(ClassYaml("guarded", fields.empty() ? "nodeSelector: {}" : "quorum: {" + fields + "}"));
  }
  void StartDb(SetSpec set = {}, const std::string& quorum = "") const {
    SetQuorum(quorum);
    set.scheduling_class = "guarded";
    StartSet("db", set);
  }
  // Leaves three members with none to spare.
  void Break(const std::string& pod) const {
    SetReady(pod, "false");
    AwaitHealthy("db", 2);
  }

  Status TryDelete(const std::string& pod, const std::string& options = "{}") const {
    return Api().Delete(Named(kube::kPods, pod), options);
  }
  Status TryScale(int replicas) const {
    return Api().Patch(Named(kube::kStatefulSets, "db", "scale"),
                       fmt::format(R"({{"spec":{{"replicas":{}}}}})", replicas));
  }
  // What a kubectl command that succeeds has printed as warnings. Delete pods with --wait=false: kubectl waits for ever
  // if a successor has taken the name before it looks.
  std::string WarningsOf(std::vector<std::string> arguments) const {
    arguments.push_back("--namespace=" + ns);
    const CommandOutput ran = Must(RunCommand(TheCluster().KubectlCommand(std::move(arguments)), 60s));
    EXPECT_EQ(ran.exit_code, 0) << ran.errors;
    return ran.errors;
  }

  std::string Uid(const std::string& pod) const { return Get(kube::kPods, pod)["metadata"]["uid"].String(); }
  int Pods(const std::string& app = "db") const {
    int count = 0;
    Must(Api().List({kube::kPods, ns, "app=" + app}, [&](JsonView) { ++count; }));
    return count;
  }
  void AwaitNoPods() const {
    Await("every pod to go", [&] { return Pods() == 0; });
  }
  SeenEvent AwaitEvent(const std::string& object, const std::string& reason) const {
    Await(fmt::format("the event {} of {}", reason, object), [&] { return !Events(object, reason).empty(); });
    return Events(object, reason).front();
  }
};

}  // namespace ballast::lab
