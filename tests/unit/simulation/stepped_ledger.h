#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "common/gate/ledger.h"
#include "tests/unit/simulation/dice.h"

namespace ballast::simulation {

// Lets the real DecideAndHold be interleaved with everything else. It runs on a thread of its own, but only while
// Advance waits for it, so a seed always gives the same run. What it would send side by side is carried out one call at
// a time, in any order.
class SteppedLedger final : private gate::Ledger {
 public:
  // Called from Advance, on its caller's thread.
  struct Backend {
    std::function<groups::Objects(const groups::Query&)> read;
    std::function<profiles::ReportPtr(const profiles::Facts&)> ask;
    std::function<Status(const gate::Ledger::Entry&)> write;
    std::function<bool(const api::ReplicaGroup&)> cached_after;
  };

  // The cache and the requests must outlive it.
  SteppedLedger(Backend backend, const groups::Snapshot& cache, std::vector<const gate::Request*> batch);
  // Fails the calls that are left, as a deadline does.
  ~SteppedLedger() override;

  // Carries out one call. True once DecideAndHold has succeeded.
  bool Advance(Dice& dice);

 private:
  Result<std::vector<groups::Objects>> Read(std::span<const groups::Query> queries) override;
  Status AskMembers(std::span<profiles::Facts* const> groups) override;
  std::future<std::vector<Status>> Write(std::span<const Entry> entries) override;
  bool AwaitCachedAfter(const api::ReplicaGroup& group) override;

  // On the ledger's thread: waits until `call` has been made for each index, and so have any writes that are under way.
  // False if they never will be.
  bool Await(std::size_t count, const std::function<void(std::size_t)>& call);
  void GiveTurn(bool to_ledger);
  void AwaitTurn(bool as_ledger);

  const Backend backend_;
  const std::vector<const gate::Request*> batch_;
  // These belong to whichever thread has the turn.
  std::vector<std::function<void()>> pending_;
  std::optional<Status> outcome_;
  bool abandoned_ = false;

  std::mutex mutex_;
  std::condition_variable turned_;
  bool ledgers_turn_ = true;
  std::thread thread_;
};

}  // namespace ballast::simulation
