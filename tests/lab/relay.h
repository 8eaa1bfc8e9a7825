#pragma once

#include <atomic>
#include <thread>
#include <vector>

#include "common/base/files.h"

namespace ballast::lab {

// A connected TCP socket to a loopback port; invalid if nothing listens.
Descriptor Connect(int port);

// Passes TCP connections on to loopback ports in turn, skipping those that refuse, as a Service would. It can fail
// like a network.
class Relay {
 public:
  // Port 0 picks a free one.
  explicit Relay(std::vector<int> targets, int port = 0);

  int Port() const { return port_; }
  // While stalled, connections stay open and nothing passes.
  void Stall(bool stalled) { stalled_ = stalled; }
  // New connections go to this port alone; 0 undoes it.
  void Divert(int port) { diversion_ = port; }
  // Closes every connection.
  void Cut();
  std::size_t BytesFromClients() const { return from_clients_; }
  std::size_t BytesToClients() const { return to_clients_; }

 private:
  struct Link {
    Descriptor client;
    Descriptor server;
  };

  void Run(const std::stop_token& stop);
  void Accept();

  const std::vector<int> targets_;
  Descriptor listener_;
  int port_ = 0;
  std::size_t turn_ = 0;
  std::vector<Link> links_;
  std::atomic<bool> stalled_ = false;
  std::atomic<int> diversion_ = 0;
  std::atomic<bool> cut_ = false;
  std::atomic<std::size_t> from_clients_ = 0;
  std::atomic<std::size_t> to_clients_ = 0;
  std::jthread thread_;
};

}  // namespace ballast::lab
