#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "tests/cluster/applications/servers.h"
#include "tests/cluster/primary/primary_test.h"

namespace ballast::lab {

// A program from conda-forge, which tests/run installs for the slow tier.
std::string Installed(const std::string& package, const std::string& program);

// A real application as the StatefulSet "db", with an automatic group. Member N runs on a node of its own.
class ApplicationTest : public PrimaryTest {
 protected:
  // A way to break a member while its pod stays Ready, and to undo that.
  struct Fault {
    std::function<void(int member)> cause;
    std::function<void(int member)> mend;
  };

  void SetUp() override;
  void TearDown() override;

  // The application's own truth. It is asked through this member.
  virtual bool TakesAWrite(int member) = 0;

  static std::string Pod(int member) { return "db-" + std::to_string(member); }
  std::string Ip(int member) const { return Kubelet().PodIp(ns, Pod(member)); }
  // For each member, with commas between; {0} is its IP and {1} its ordinal.
  std::string ForEach(const std::string& pattern, const std::string& separator = ",") const;
  // The output of a command, if it succeeds.
  static std::optional<std::string> Try(std::vector<std::string> arguments, Duration timeout = 30s);
  static std::optional<std::string> Curl(std::vector<std::string> arguments);
  // For every member's IP, from the lab's authority.
  CertificateFiles Certificate() const;

  void Start(const std::string& image, Servers::Recipe recipe, int members = 3);
  // `data` is the Secret's stringData.
  void GiveSecret(const std::string& data, bool with_ca = false) const;
  // Waits until the group has this profile, has been confirmed, and may lose a member.
  void AwaitWhole(const std::string& profile) const;
  int Primary() const;
  void AwaitRefused(int member, const std::string& words) const;

  Fault Killed(std::size_t program = 0);
  Fault Frozen();
  // Breaks a member, and asks at once to evict the others. The generic profile would release one.
  void ExpectPeersToStay(const std::string& profile, int victim, const Fault& fault);
  // The application must take a write while the drained member is away.
  void Drain(int member, int witness);
  // Both faults, each on a member of its own, and a drain of the primary as soon as Ballast allows it.
  void SurvivesFaultsAndADrain(const std::string& profile);
  // Has Ballast move the primary while a client writes, and prints the longest pause between acknowledged writes.
  void FailsBackWithoutLoss(int to, const std::function<bool(int row)>& write,
                            const std::function<std::set<int>()>& read);

  int size = 3;
  std::string labels;  // of its pods
  std::shared_ptr<Servers> servers;
};

}  // namespace ballast::lab
