#pragma once

#include "common/http/server.h"
#include "extender/scheduler/placer.h"
#include "extender/scheduler/preempter.h"

namespace ballast::extender {

// /filter, /prioritize and /preempt. What cannot be checked gets no node and no victim. It never gets an error, which
// a scheduler that has `ignorable: true` would take as leave to go on without us.
http::Routes SchedulerRoutes(Placer& placer, Preempter& preempter, CatchUp& catch_up, Waker& waker);

}  // namespace ballast::extender
