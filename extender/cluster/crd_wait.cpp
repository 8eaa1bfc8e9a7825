#include "extender/cluster/crd_wait.h"

#include "common/api/revision.h"
#include "common/base/log.h"

namespace ballast::extender {

void CrdWait::Start() {
  queue_.Add("CRDs");
  queue_.Start(1);
}

Status CrdWait::Ready() const {
  const Lock lock(mutex_);
  return problem_ ? Error{*problem_} : Status();
}

WorkQueue::Outcome CrdWait::Check() {
  const auto installed = api::ReadInstalledCrds(api_);
  // The watches report an API server that does not answer.
  if (!installed) return 1s;
  const Lock lock(mutex_);
  if (*installed == api::InstalledCrds::kCurrent) {
    problem_.reset();
    on_current_();
    return WorkQueue::Done();
  }
  const std::string advice = "the CRDs are missing, or older than this release; run: " + std::string(api::kApplyCrds);
  if (std::exchange(problem_, advice) != advice) log::Warn(advice);
  return 1s;
}

}  // namespace ballast::extender
