#pragma once

#include "common/kube/events.h"
#include "extender/cluster/view.h"

namespace ballast::extender {

// Puts a Warning event on the workload for each misspelt or misplaced setting on it or on its namespace.
void WarnOfSlips(const View& cluster, const groups::Workload& workload, kube::EventRecorder& events);

}  // namespace ballast::extender
