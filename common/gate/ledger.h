#pragma once

#include <functional>
#include <future>
#include <span>
#include <string>
#include <vector>

#include "common/gate/judge.h"
#include "common/groups/reader.h"

// How an approval is made safe against every other, in this process or in another replica.
//
// An approval reads its groups, then their members, decides, and writes a hold into each group's status. That write
// fails if the group has changed since it was read, and the approval then starts again. So of two approvals at once,
// only one is stored, and the other is judged anew with the first one's hold in view.
//
// The order of the reads matters when a hold is cleared. That happens only after its pod shows that it is leaving. An
// approval that reads the group later also reads the pods later, and sees that. One that read it earlier cannot write.
// Likewise a hold that has lapsed is left out only if it had done so before the reads began.
//
// Where the cache would approve, all this takes one round trip. The holds are written ahead, onto the cached groups,
// while the members are read. That write stands in for the read of the groups: it succeeds only if they were current,
// and once the cache shows it, the cache also has every group that was made before. What was read still decides, and a
// hold that it does not bear out is taken back. A hold never lets anything pass, so a wrong one only delays.
namespace ballast::gate {

// All the I/O of an approval. Tests and the simulation bring their own.
class Ledger : public groups::Reader {
 public:
  struct Entry {
    api::GroupPtr group;  // as it was read
    std::vector<api::Hold> holds;
  };

  // Sets each one's report to what its members answer now.
  virtual Status AskMembers(std::span<profiles::Facts* const> groups) = 0;
  // In step with the entries, which must outlive the result. Each must fail with a conflict if its group has changed
  // since it was read. Reads may be made meanwhile.
  virtual std::future<std::vector<Status>> Write(std::span<const Entry> entries) = 0;
  // Waits briefly until the cache has a later version of the group than this one. False if it has not.
  virtual bool AwaitCachedAfter(const api::ReplicaGroup& group) = 0;
};

// Something to be decided about some pods.
struct Request {
  enum class Needs { kHealth, kPlaces };

  std::vector<PodRef> pods;
  Needs needs = Needs::kHealth;
  // Adds holds to the groups for whatever it approves. It gets the groups of every request in the batch. It is called
  // first on the cache, and again after a conflict, so only its last call counts.
  std::function<void(const groups::Snapshot& cluster, std::span<rules::Group> groups)> decide;
  kube::StatefulSetPtr all_of;  // if set, its pods take the place of `pods`
  kube::PodPtr absent;          // if set, it takes the place of one that is gone or has finished
};

// The result must not outlive the snapshot.
EvictionContext ContextOf(const groups::Snapshot& cluster, const std::string& ns);

// A request that leaves Judge's answer in `verdict`. Both arguments must outlive it.
Request ToJudge(const Disruption& disruption, Verdict& verdict);

// Decides the requests in turn on one reading of the cluster, with one write for each group that got holds. On
// success each one's last decision stands. It ends only by success or by an error from the ledger.
Status DecideAndHold(Ledger& ledger, const groups::Snapshot& cache, std::span<const Request* const> batch);

// The holds of a cached group that must not be cleared yet. `exists` asks the API server about a hold's pod.
Result<std::vector<api::Hold>> HoldsToKeep(const rules::Group& group,
                                           const std::function<Result<bool>(const api::Hold&)>& exists);

}  // namespace ballast::gate
