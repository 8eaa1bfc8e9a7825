#pragma once

#include <map>
#include <vector>

#include "common/base/mutex.h"
#include "common/rules/quorum/preemption.h"
#include "extender/cluster/approvals.h"
#include "extender/reporting/reporter.h"
#include "extender/scheduler/pod_placement.h"
#include "extender/scheduler/protocol.h"

namespace ballast::extender {

// The preempt verb: drops the ways of making room that the gate refuses. Thread-safe.
class Preempter {
 public:
  Preempter(const View& view, const Offers& offers, SharedReads& reads, Approvals& approvals, Reporter& reporter,
            kube::Client api)
      : view_(view), offers_(offers), reads_(reads), approvals_(approvals), reporter_(reporter), api_(std::move(api)) {}

  // The candidates that the scheduler may choose from. At most one of them has a member among its victims. An error
  // means that there is none, because something could not be checked.
  Result<std::vector<PreemptRequest::Candidate>> Preempt(const PreemptRequest& request);

 private:
  struct Attempt;
  // The first offer of a member that has not been taken since.
  struct Offered {
    kube::PodPtr victim;
    MonoTime at;
  };

  Status KeepWherePreemptorMayLand(Attempt& attempt) const;
  Status FindVictims(Attempt& attempt) const;
  void KeepSpareable(Attempt& attempt);
  bool Approve(Attempt& attempt, const rules::PreemptionOption& option);
  bool MustRest(const std::string& group);

  const View& view_;
  const Offers& offers_;
  SharedReads& reads_;
  Approvals& approvals_;
  Reporter& reporter_;
  const kube::Client api_;
  Mutex mutex_;
  std::map<std::string, Offered> offered_ GUARDED_BY(mutex_);  // by group
};

}  // namespace ballast::extender
