#pragma once

#include <string>
#include <vector>

#include "tests/support/ballast_test.h"

namespace ballast::lab {

// Runs kubectl-ballast as a user who has only the rights that docs/reference.md lists. It begins without Ballast.
class PluginTest : public BallastTest {
 protected:
  void SetUp() override;
  void TearDown() override;

  // A pod with the label app=db, placed by hand unless `node` is empty.
  void AddPod(const std::string& name, const std::string& node, const std::string& labels = {},
              const std::string& spec = {}) const;
  // The ReplicaGroup db, of three such pods.
  void AddGroup(const std::string& spec) const { Apply(GroupYaml("db", "replicas: 3, " + spec)); }

  // The arguments are split at blanks.
  CommandOutput Plugin(const std::string& arguments) const;
  JsonDocument PluginJson(const std::string& arguments, int exit_code = 0) const;
  // Of the command's findings, whatever it exits with: "SUBJECT REASON", without the namespace.
  std::vector<std::string> Reasons(const std::string& arguments) const;

  std::string kubeconfig;
};

}  // namespace ballast::lab
