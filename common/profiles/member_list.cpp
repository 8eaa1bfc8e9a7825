#include "common/profiles/member_list.h"

#include <algorithm>
#include <set>

#include "common/base/text.h"
#include "common/http/address.h"

namespace ballast::profiles {

std::vector<ListedMember> Unanswered(const Report& report) {
  std::vector<ListedMember> rest = report.member_list.value_or(std::vector<ListedMember>());
  std::erase_if(rest, [&](const ListedMember& listed) {
    return std::ranges::any_of(report.members, [&](const auto& entry) { return entry.second.id == listed.id; });
  });
  return rest;
}

bool GoesBy(const ListedMember& listed, const std::string& name) {
  return listed.name == name || std::ranges::any_of(listed.hosts, [&](const std::string& host) {
           return host.substr(0, host.find('.')) == name;
         });
}

bool IsAbout(const ListedMember& listed, const kube::Pod& pod) {
  return GoesBy(listed, pod.name) || std::ranges::count(listed.hosts, pod.ip) > 0;
}

std::vector<std::string> HostsIn(std::string_view text) {
  std::vector<std::string> hosts = Split(text.substr(text.find('@') + 1), '/');
  for (std::string& host : hosts) {
    if (host.starts_with('[')) {
      host = host.substr(1, host.find(']') - 1);
    } else if (!http::IsIpAddress(host)) {
      host = host.substr(0, host.rfind(':'));
    }
  }
  return hosts;
}

std::string ClusterIdOf(const std::vector<ListedMember>& list) {
  std::set<std::string> entries;
  for (const ListedMember& listed : list) entries.insert(listed.id + " " + Join(listed.hosts));
  return Join({entries.begin(), entries.end()});
}

}  // namespace ballast::profiles
