#pragma once

#include "extender/admission/delete_waker.h"
#include "extender/admission/review.h"
#include "extender/cluster/approvals.h"
#include "extender/reporting/reporter.h"
#include "extender/scheduler/offers.h"

// The webhooks that guard a member's ways in and out. They keep no state of their own, and are thread-safe.
namespace ballast::extender {

struct GuardContext {
  const View& view;
  const kube::Client& api;
  SharedReads& reads;
  Approvals& approvals;
  const Offers& offers;
  DeleteWaker& waker;
  Reporter& reporter;
};

// /admit/eviction: puts an Eviction to the gate. A refusal may come from the caches; an approval never does.
Admission AdmitEviction(const GuardContext& context, const Review& review);
gate::Disruption EvictionIn(const Review& review);
// Asks the leader to move the primary, if that is all that the pod's removal waits for.
Status RequestSwitchover(const GuardContext& context, const Review& review, const kube::Pod& pod,
                         const gate::Verdict& verdict);

// /admit/delete, /admit/restart and /admit/scale: put the delete of a pod or its claim, an update that restarts a pod,
// or a StatefulSet's scale-down to the gate, under quorum.deletes. They share their holds with evictions. A pod that
// the caches show in no group costs no call. The delete of a SchedulingClass only ever gets a warning.
Admission AdmitDelete(const GuardContext& context, const Review& review);
Admission AdmitScale(const GuardContext& context, const Review& review);
// The reply to the delete of a pod that can be in no group. So such pods never wait behind members' approvals.
std::optional<http::Response> PassDeleteAtOnce(const View& view, const http::Request& call);

// /admit/binding: the placement rule again, for any scheduler. A binding that this replica did not offer is checked on
// current facts and held, like an eviction.
Admission AdmitBinding(const GuardContext& context, const Review& review);

}  // namespace ballast::extender
