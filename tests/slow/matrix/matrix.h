#pragma once

#include <fmt/core.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/cluster/applications/application_test.h"
#include "tests/slow/matrix/hosts.h"

namespace ballast::lab {

// The same faults for every application. The application is the judge: whoever Ballast releases is really stopped, and
// a write must then succeed. BALLAST_FAULT runs only the faults whose names contain it.
class MatrixTest : public ApplicationTest {
 protected:
  void SetUp() override;
  void TearDown() override;

  // By default the member's links lose large packets, so that heartbeats may still reach it and writes do not.
  virtual std::optional<Fault> FarBehind();
  // None where the application has no such state. A member that was stopped meanwhile is running again before `mend`.
  virtual std::optional<Fault> Barred() { return std::nullopt; }
  // What its operator has to do while a member is down and has lost its disk.
  virtual void PrepareForEmpty(int /*member*/) {}

  // The member that gets the fault.
  virtual int Victim() const { return (leader + 1) % size; }

  void Launch(const std::string& profile, const std::string& image, Hosts::Recipe recipe, int members = 3);
  void AwaitWrite();
  void RunMatrix();
  static std::optional<std::string> Client(std::vector<std::string> arguments, Duration timeout = 8s);
  // Runs until it is killed.
  static Service Background(std::vector<std::string> arguments);
  // Through the API server, and changing nothing.
  Status WouldEvict(int member) const { return Evict(Pod(member), R"({"dryRun":["All"]})"); }

  std::shared_ptr<Hosts> hosts;
  // Cleared for an application that does not tell when two followers have lost each other. The manual lists these.
  bool shows_peer_links = true;
  // Beyond the times in docs/evidence.md, with room for a busy machine.
  Duration seen_within = 25s;
  const std::string payload = std::string(4000, 'x');  // larger than what FarBehind lets through
  int leader = 0;                                      // when the fault began; member 0 where there is none

 private:
  struct Row {
    std::string name;
    std::optional<Fault> fault;
    bool must_be_seen = true;
    bool mends_member = false;  // `mend` talks to the member, so that must be running
  };

  std::vector<Row> Rows();
  void RunRow(const Row& row);
  std::optional<Duration> Watch(int victim, Duration patience) const;
  std::optional<std::string> StopWhoeverMayGo(int victim);
  void AwaitRecovery();

  std::string profile_;
};

}  // namespace ballast::lab
