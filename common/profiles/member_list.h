#pragma once

#include <string>
#include <vector>

#include "common/profiles/facts.h"

// For applications that vote by majority and keep their own list of members.
namespace ballast::profiles {

// The entries that none of the asked pods answered for.
std::vector<ListedMember> Unanswered(const Report& report);
// Whether the entry's name, or the first label of one of its host names, is this.
bool GoesBy(const ListedMember& listed, const std::string& name);
// That, or one of its hosts is the pod's IP.
bool IsAbout(const ListedMember& listed, const kube::Pod& pod);
// The names and addresses in such forms as host:port, [::1]:port, https://host, prefix@host and host/address:port.
std::vector<std::string> HostsIn(std::string_view text);
// For an application that has no id of its own. Pods that list the same members are one cluster.
std::string ClusterIdOf(const std::vector<ListedMember>& list);

}  // namespace ballast::profiles
