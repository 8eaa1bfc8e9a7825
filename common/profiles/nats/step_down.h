#pragma once

#include "common/profiles/credentials.h"
#include "common/profiles/profile.h"

namespace ballast::profiles {

// Lets the leader of JetStream's metadata step down, which NATS offers only on its client port and only to a user of
// the system account. The servers choose the successor. Streams have leaders of their own, which a server hands over
// as it stops.
Profile WithNatsStepDown(Profile by_monitoring_port);

// One such request, on a connection that has not been read from yet.
Status AskNatsToStepDown(Wire& wire, const Credentials& credentials);

}  // namespace ballast::profiles
