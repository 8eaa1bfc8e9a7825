#include <fmt/core.h>

#include <algorithm>

#include "tests/cluster/applications/application_test.h"

namespace ballast::lab {
namespace {

constexpr const char* kConsulToken = "6f1b4c0e-8a53-4f0b-9d0a-2c1f5e7b9a11";

class RealConsulTest : public ApplicationTest {
 protected:
  bool TakesAWrite(int member) override {
    return Curl({"-X", "PUT", "-H", fmt::format("X-Consul-Token: {}", kConsulToken), "-d", "x",
                 fmt::format("http://{}:8500/v1/kv/row", Ip(member))}) == "true";
  }
};

TEST_F(RealConsulTest, WithAclsThePeersOfABrokenMemberStayUntilItHasCaughtUp) {
  Start("hashicorp/consul:2.1.0", [this](int member, const Folder& volume) {
    // The chart has a server leave the cluster when it stops.
    const std::string settings = fmt::format(
        R"({{"server": true, "bootstrap_expect": 3, "node_name": "{0}", "bind_addr": "{1}", "client_addr": "{1}",
             "data_dir": "{2}", "retry_join": [{3}], "retry_interval": "1s", "leave_on_terminate": true,
             "disable_update_check": true, "primary_datacenter": "dc1",
             "acl": {{"enabled": true, "default_policy": "deny", "tokens": {{"master": "{4}", "agent": "{4}"}}}}}})",
        Pod(member), Ip(member), volume.Path("data"), ForEach(R"("{0}")"), kConsulToken);
    return std::vector{
        Command{{Installed("consul", "consul"), "agent", "-config-file", volume.Write("consul.json", settings)}}};
  });
  const auto goes_with_caution = [&] {
    return std::ranges::count(Group().status.needs, api::Need::Kind::kCaution, &api::Need::kind) > 0;
  };
  Await("one server at a time, for want of a token", goes_with_caution, 2min);
  GiveSecret(fmt::format("token: {}", kConsulToken));
  Await("the voters to be known", [&] { return !goes_with_caution(); });
  // This Consul has no step-down, which must not hold up the drain of its leader.
  SurvivesFaultsAndADrain("consul");
}

}  // namespace
}  // namespace ballast::lab
