#pragma once

#include <string_view>

// The fuzz targets for what tenants' pods and profiles can send.
namespace ballast::fuzz {

// Each line is one reply, to every built-in profile in turn.
void ProbeReply(std::string_view input);
// The first line is an ApplicationProfile's spec, and the others are replies.
void ApplicationProfile(std::string_view input);
// The bytes that a member sends on one connection.
void ValkeyWire(std::string_view input);
void MongoDbWire(std::string_view input);
void NatsWire(std::string_view input);
void SqlWire(std::string_view input);

}  // namespace ballast::fuzz
