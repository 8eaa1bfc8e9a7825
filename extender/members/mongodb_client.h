#pragma once

#include "common/profiles/members.h"

namespace ballast::members {

// Has libmongoc log in and run one command. The library gets this wire in place of the network, so it can dial nothing,
// and it sees only a plain copy of each message.
Result<JsonDocument> RunMongoCommand(profiles::Wire& wire, const profiles::MongoCommand& command);

}  // namespace ballast::members
